"""Kurucz's model atmospheres as STScI distributes them (k93 and ck04).

There is one FITS table per Teff and [M/H]. Both are in the file's name (km05_5750.fits has
[M/H] = -0.5 and 5750 K), or in the cards TEFF and LOG_Z. The table has a column of wavelengths and
one of surface flux per log g (g45 has log g = 4.5). The column of a model that does not exist is 0.
"""

import re

import astropy.units as u
import numpy as np
from astropy.io import fits

from ...spectra.container import Spectra
from ..spectrum_file import SpectrumFile
from .base import Format
from .fits_access import get_card_number

_FILE_NAME = re.compile(r"c?k(?P<sign>[pm])(?P<tenths>\d\d)_(?P<teff>\d+)\.", re.IGNORECASE)
_GRAVITY_COLUMN = re.compile(r"[gG]\d\d")


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has a wavelength column, and columns such as g45."""
    if not source.has_tables:
        return False
    return bool(_list_gravity_columns(source) and source.columns.find("wavelength"))


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the existing models in `source`, with teff, logg and mh in `meta`."""
    columns = source.columns
    teff, mh = _get_teff_and_mh(source.path.name, source.header)
    flux_columns = _list_gravity_columns(source)
    logg = np.array([int(name[1:]) / 10 for name in flux_columns])
    flux = np.array([columns.read_numbers(name) for name in flux_columns])
    has_model = flux.any(axis=1)

    wavelength_column = str(columns.find("wavelength"))
    wavelength_unit = source.resolve_unit("wavelength", columns.get_unit(wavelength_column))
    wavelength = columns.read_numbers(wavelength_column) * wavelength_unit
    flux_unit = source.resolve_unit("flux", columns.get_unit(flux_columns[0]))
    meta = {"teff": teff * u.K, "logg": logg[has_model], "mh": mh}
    return [Spectra(wavelength, flux[has_model] * flux_unit, meta=meta)]


def _list_gravity_columns(source: SpectrumFile) -> list[str]:
    return [name for name in source.columns.table.colnames if _GRAVITY_COLUMN.fullmatch(name)]


def _get_teff_and_mh(file_name: str, header: fits.Header) -> tuple[float, float]:
    """Return Teff in K and [M/H], from `file_name` or else from `header`."""
    if match := _FILE_NAME.match(file_name):
        sign = -1 if match["sign"].lower() == "m" else 1
        return float(match["teff"]), sign * int(match["tenths"]) / 10
    if "TEFF" in header and "LOG_Z" in header:
        return get_card_number(header, "TEFF"), round(get_card_number(header, "LOG_Z"), 3)
    raise ValueError(
        "neither the file name (as in km05_5750.fits) nor the header cards TEFF and LOG_Z give "
        "Teff and [M/H]"
    )


FORMAT = Format("kurucz", "columns such as g45, and one of wavelength", identify, load)
