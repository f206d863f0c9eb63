"""The wavelengths of sampled Gaia DR3 XP spectra, and the basis of their coefficients."""

from functools import cache

import numpy as np

from .._utils.validation import Array
from ..spectra import xp

WAVELENGTH_NM: Array = xp.get_release_wavelength("dr3").value
SAMPLE_COUNT = len(WAVELENGTH_NM)

_COEFFICIENTS_PER_BAND = 55
COEFFICIENT_COUNT = 2 * _COEFFICIENTS_PER_BAND
BAND_SLICES = {
    "bp": slice(0, _COEFFICIENTS_PER_BAND),
    "rp": slice(_COEFFICIENTS_PER_BAND, COEFFICIENT_COUNT),
}
BASIS_SCALE = 1e18  # brings the peak of the largest basis function to about 1


@cache
def build_basis() -> Array:
    """Return the spectrum of each coefficient, times `BASIS_SCALE`: (110, samples), float32."""
    identity = np.eye(COEFFICIENT_COUNT)
    bp, rp = (xp.Coefficients(identity[:, columns]) for columns in BAND_SLICES.values())
    flux = xp.sample_coefficients("dr3", bp, rp)[0] * np.float32(BASIS_SCALE)
    return np.where(abs(flux) > 1e-12, flux, 0)  # products of denormal numbers are slow


def project_onto_basis(flux: Array) -> Array:
    """Return the spectra closest to `flux`, (rows, samples), that XP coefficients can represent."""
    orthonormal_basis = np.linalg.qr(build_basis().T.astype(float)).Q
    return (flux @ orthonormal_basis @ orthonormal_basis.T).astype(np.float32)
