"""The built-in library of model atmospheres, which tools/build_library.py writes."""

from functools import cache
from importlib.resources import files

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._utils.validation import Array
from .container import Spectra
from .units import F_LAMBDA


def library() -> Spectra:
    """Return the built-in library of 9,071 model atmospheres.

    The models are PHOENIX (Husser et al. 2013) from 2300 to 3900 K, and Kurucz (1993) from 4000 to
    50000 K.

    Returns
    -------
    `stellarnn.Spectra`
        The surface flux F_λ in erg/s/cm²/nm, from 187 to 2505 nm. ``meta`` has the columns
        ``teff`` (K), ``logg`` (cgs) and ``mh`` ([M/H]).
    """
    # Slicing shares the cached, read-only flux, but gives each caller a separate `meta`.
    return _load_library()[:]


def decode_log_flux(nm: Array, log_flux: Array) -> Spectra:
    """Return F_λ at wavelengths `nm` from `log_flux`, which is 1000 log10 of λF_λ in erg/s/cm²."""
    flux = np.exp(log_flux * (np.log(10) / 1000)) / nm
    return Spectra(nm << u.nm, flux.astype(np.float32) << F_LAMBDA)


@cache
def _load_library() -> Spectra:
    path = files(__package__) / "data" / "library.npz"
    with path.open("rb") as file, np.load(file) as arrays:
        # The file holds differences along both axes, which compress better than the values.
        log_flux = arrays["steps"].cumsum(axis=0, dtype=np.int32).cumsum(axis=1, dtype=np.int32)
        spectra = decode_log_flux(arrays["nm"], log_flux)
        spectra.meta = Table(arrays["labels"], names=["teff", "logg", "mh"], units={"teff": u.K})
    return spectra
