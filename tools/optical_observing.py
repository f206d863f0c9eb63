"""Simulate observations of stellar library stars with a spectrograph of lower resolution."""

from typing import NamedTuple

import astropy.units as u
import numpy as np
from numpy.polynomial import legendre

import stellarnn as snn
from stellarnn.synthetic.spectrograph import convolve_lsf

SPEED_OF_LIGHT_KM_S = 299_792
INPUT_FWHM_NM = 0.27  # the resolution that the library spectra already have
PIXELS_PER_FWHM = 2.5
RESPONSE_DEGREE = 5


class ObservingCase(NamedTuple):
    """A spectrograph with a constant resolving power, and the signal-to-noise ratio per pixel."""

    start_nm: int
    stop_nm: int
    resolving_power: int
    snr: int

    def __str__(self) -> str:
        return f"{self.start_nm}-{self.stop_nm} nm, R = {self.resolving_power}, S/N {self.snr}"


CASES = (
    ObservingCase(400, 700, resolving_power=500, snr=100),
    ObservingCase(400, 700, resolving_power=100, snr=100),
    ObservingCase(390, 550, resolving_power=1000, snr=30),
)


def degrade_spectra(
    nm: np.ndarray, flux: np.ndarray, case: ObservingCase, velocity_km_s: float = 0
) -> tuple[np.ndarray, np.ndarray]:
    """Return the pixel centres of `case` in nm, and the (stars, samples) `flux` on those pixels."""
    log_range = np.log(case.stop_nm / case.start_nm)
    pixel_count = round(PIXELS_PER_FWHM * case.resolving_power * log_range)
    edges = np.geomspace(case.start_nm, case.stop_nm, pixel_count + 1)
    centres = np.sqrt(edges[1:] * edges[:-1])
    rest_edges = edges / (1 + velocity_km_s / SPEED_OF_LIGHT_KM_S)
    extra_fwhm = np.sqrt(((centres / case.resolving_power) ** 2 - INPUT_FWHM_NM**2).clip(0))
    flux = convolve_lsf(nm, flux.astype(np.float32), rest_edges[:-1], rest_edges[1:], extra_fwhm)
    return centres, flux


def interpolate_finite(new_nm: np.ndarray, nm: np.ndarray, flux: np.ndarray) -> np.ndarray:
    """Return each row of `flux` at `new_nm`, interpolated linearly between its finite samples."""
    rows = []
    for row in flux:
        is_finite = np.isfinite(row)
        rows.append(np.interp(new_nm, nm[is_finite], row[is_finite]))
    return np.array(rows)


def observe_stars(
    stars: snn.Spectra, case: ObservingCase, max_velocity_km_s: float = 80, seed: int = 0
) -> snn.Spectra:
    """Return `stars` as counts, each with a random radial velocity, response and photon noise."""
    rng = np.random.default_rng(seed)
    nm = stars.grid.nm
    rows = []
    for star_flux in interpolate_finite(nm, nm, stars.flux.value):
        velocity = rng.uniform(-max_velocity_km_s, max_velocity_km_s)
        pixel_nm, [row] = degrade_spectra(nm, star_flux[None] / star_flux.mean(), case, velocity)
        rows.append(row)

    basis = legendre.legvander(np.linspace(-1, 1, len(pixel_nm)), RESPONSE_DEGREE)[:, 1:]
    degrees = np.arange(1, RESPONSE_DEGREE + 1)
    coefficients = rng.normal(0, 0.25 / degrees, (len(rows), RESPONSE_DEGREE))
    flux = np.array(rows) * np.exp(coefficients @ basis.T)
    flux /= np.median(flux, axis=1, keepdims=True)
    flux += np.sqrt(abs(flux)) / case.snr * rng.normal(size=flux.shape)
    return snn.Spectra(pixel_nm * u.nm, flux * u.ct, meta=stars.meta)
