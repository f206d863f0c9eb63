"""Conversion between `Spectra` and specutils' `Spectrum`."""

from typing import TYPE_CHECKING

import astropy.units as u
import numpy as np
from astropy.nddata import StdDevUncertainty

from .._utils.optional_dependencies import require_extra
from .._utils.validation import Array
from .container import Spectra

if TYPE_CHECKING:
    from specutils import Spectrum


def to_spectrum(spectra: Spectra) -> Spectrum:
    """Return `spectra` sorted by wavelength, as a Spectrum that is 1-D if there is one row."""
    require_extra("specutils")
    import specutils

    order = spectra.grid.order
    is_single = len(spectra) == 1
    index = (0, order) if is_single else (slice(None), order)
    return specutils.Spectrum(
        spectral_axis=spectra.wavelength[order],
        flux=spectra.flux[index],
        uncertainty=None if spectra.error is None else StdDevUncertainty(spectra.error[index]),
        mask=spectra.mask[index],
        meta={"table": spectra.meta.copy()},
        spectral_axis_index=0 if is_single else 1,
    )


def from_spectrum(spectrum: Spectrum) -> Spectra:
    """Return `spectrum` as Spectra, with its non-spectral axes flattened into rows."""
    spectral_axis_index = getattr(spectrum, "spectral_axis_index", -1)

    def to_rows(values: Array) -> Array:
        values = np.moveaxis(values, spectral_axis_index, -1)
        return values.reshape(-1, values.shape[-1])

    error = None
    if spectrum.uncertainty is not None:
        # An inverse variance of 0 or less gives a non-finite error, which masks the sample.
        with np.errstate(divide="ignore", invalid="ignore"):
            error = to_rows(spectrum.uncertainty.represent_as(StdDevUncertainty).quantity)
    return Spectra(
        u.Quantity(spectrum.spectral_axis),
        to_rows(spectrum.flux),
        error=error,
        mask=None if spectrum.mask is None else to_rows(spectrum.mask),
        meta=spectrum.meta.get("table"),
    )
