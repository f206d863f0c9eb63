"""Crop a model library to the wavelength range of some instruments."""

from ...spectra.container import Spectra, check_spectra, crop_spectra
from ...spectra.model_library import library as load_built_in_library
from ...spectra.photometry import get_band_range
from .design import Instrument

# The range is widened by this factor, which exceeds half of the widest bin that can be rendered.
_WAVELENGTH_MARGIN = 1.06


def crop_library(
    library: Spectra | None, instruments: list[Instrument], band: str = "V"
) -> Spectra:
    """Return `library` without the wavelengths that neither `instruments` nor `band` need.

    Those wavelengths would only cost time. If `library` is None, the built-in one is used.
    """
    library = load_built_in_library() if library is None else check_spectra(library, "library")
    limits_nm = list(get_band_range(band))
    for instrument in instruments:
        limits_nm.extend(instrument.wavelength_range_nm)
    min_nm = min(limits_nm) / _WAVELENGTH_MARGIN
    max_nm = max(limits_nm) * _WAVELENGTH_MARGIN
    return crop_spectra(library, min_nm, max_nm)
