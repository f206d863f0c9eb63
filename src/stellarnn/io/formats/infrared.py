"""FITS files from the atlases of ISO's SWS and of Spitzer's IRS (CASSIS).

The primary image has one sample per row. Its first three columns are the wavelength, the flux and
the error. An SWS file has INSTRUME = SWS and four columns, and may state units in comments such as
"Column 2 = flux (Jy)"; the defaults are µm and Jy. A CASSIS file has COL01DEF = wavelength, always
in µm, and states the flux unit in BUNIT.

The tables of the SWS pipeline have the generic format "samples" instead. Their column SWAASTDV is
in µV/s, so it is not used as the error.
"""

import re

from ...spectra.container import Spectra
from ..spectrum_file import SpectrumFile
from .base import Format
from .fits_access import get_image_shape, read_image

_SWS_COLUMN_COUNT = 4
_USED_COLUMN_COUNT = 3
_COLUMN_UNIT_COMMENT = re.compile(r"Column ([12]) = \w+ \((\w+)\)")


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has the header and the image of SWS or of CASSIS."""
    shape = get_image_shape(source.hdus[0])
    if len(shape) != 2:
        return False
    _, column_count = shape
    is_sws = source.header.get("INSTRUME") == "SWS" and column_count == _SWS_COLUMN_COUNT
    is_cassis = source.header.get("COL01DEF") == "wavelength" and column_count >= _USED_COLUMN_COUNT
    return is_sws or is_cassis


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the one spectrum in the primary image of `source`."""
    header = source.header
    units_by_column = dict(_COLUMN_UNIT_COMMENT.findall(str(header.get("COMMENT", ""))))
    is_cassis = "COL01DEF" in header
    stated_flux_unit = header.get("BUNIT") if is_cassis else units_by_column.get("2", "Jy")
    flux_unit = source.resolve_unit("flux", stated_flux_unit)
    wavelength_unit = source.resolve_unit("wavelength", units_by_column.get("1", "um"))
    wavelength, flux, error = read_image(source.hdus[0]).T[:_USED_COLUMN_COUNT]
    meta = source.get_identifiers(header)
    return [Spectra(wavelength * wavelength_unit, flux * flux_unit, error * flux_unit, meta=meta)]


FORMAT = Format("infrared-atlas", "INSTRUME = SWS, or COL01DEF = wavelength", identify, load)
