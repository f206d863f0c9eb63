"""A grid of model atmospheres in one FITS file, like the sources of the built-in library.

The image WAVELENGTH holds m wavelengths in nm. The table MODELS has n rows with the columns teff
(K), logg and mh. The image LOGFLUX, (n, m), holds 1000 log10 of λF_λ in erg/s/cm² as integers.
"""

import astropy.units as u

from ...spectra.container import Spectra
from ...spectra.model_library import decode_log_flux
from ..spectrum_file import SpectrumFile
from .base import Format
from .fits_access import read_image
from .unit_overrides import apply_unit_overrides


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has all three extensions."""
    return all(name in source.hdus for name in ("WAVELENGTH", "MODELS", "LOGFLUX"))


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the models in `source` as surface F_λ, with the table MODELS as `meta`."""
    nm = read_image(source.hdus["WAVELENGTH"], ndim=1).astype(float)
    log_flux = read_image(source.hdus["LOGFLUX"])
    if log_flux.shape[-1] != len(nm):
        raise ValueError(f"LOGFLUX must have the shape (n, {len(nm)}), not {log_flux.shape}")
    meta = source.columns.build_meta()
    if "teff" not in meta.colnames:
        raise ValueError("the extension MODELS must be a table with the column teff")
    meta["teff"].unit = u.K
    spectra = decode_log_flux(nm, log_flux)
    spectra.meta = meta
    return [apply_unit_overrides(source, spectra)]


FORMAT = Format(
    "model-grid",
    "the extensions WAVELENGTH, MODELS and LOGFLUX",
    identify,
    load,
    has_star_rows=True,
)
