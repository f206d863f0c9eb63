"""Sky positions in headers and in the columns of `meta`."""

import math
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any

import astropy.units as u
import numpy as np
from astropy.io.fits import VerifyError
from astropy.table import Column, Table

from ..tables.column_names import compact_name

# Right ascension and declination, in degrees.
type Position = tuple[float, float]

# Two positions that are further apart belong to different objects.
MAX_SEPARATION_ARCSEC = 1.5

# In order of preference: the position of the object, then that of the slit or of the telescope.
# Numbers are degrees.
_POSITION_NAMES = (
    ("SRCRA", "SRCDEC"),  # JWST
    ("SOURCE_RA", "SOURCE_DEC"),
    ("RA_OBJ", "DEC_OBJ"),
    ("RAOBJ", "DECOBJ"),  # SDSS's spSpec
    ("OBJRA", "OBJDEC"),
    ("OBJ_RA", "OBJ_DEC"),
    ("PLUG_RA", "PLUG_DEC"),  # SDSS's spec
    ("SLITRA", "SLITDEC"),
    ("TARGET_RA", "TARGET_DEC"),  # DESI
    ("TARG_RA", "TARG_DEC"),
    ("RA_TARG", "DEC_TARG"),  # HST
    ("TARGRA", "TARGDEC"),
    ("CAT-RA", "CAT-DEC"),
    ("RA", "DEC"),  # the object for ESO and PypeIt, but the pointing in SDSS's and DESI's headers
    ("RA_DEG", "DEC_DEG"),
    ("RADEG", "DECDEG"),
    ("RAJ2000", "DEJ2000"),
    ("RAJ2000", "DECJ2000"),
    ("RA_ICRS", "DE_ICRS"),
    ("OBJCTRA", "OBJCTDEC"),
    ("SLIT_RA", "SLIT_DEC"),  # JWST, at the centre of the slit
)
_COMPACT_POSITION_NAMES = [(compact_name(ra), compact_name(dec)) for ra, dec in _POSITION_NAMES]
_SEXAGESIMAL = re.compile(
    r"(?P<sign>[+-]?)\s*(?P<whole>\d+)(?P<separator>[:hd°\s])\s*(?P<minutes>\d+(?:\.\d*)?)"
    r"(?:[:m'\s]\s*(?P<seconds>\d+(?:\.\d*)?)?[s\"]?)?"
)
_DEGREES_PER_HOUR = 15


def find_header_position(header: Mapping[str, Any]) -> Position | None:
    """Return the first valid position in `header`, whose keys are in upper case, or None."""
    for ra_keyword, dec_keyword in _POSITION_NAMES:
        if ra_keyword not in header:
            continue
        with suppress(VerifyError):  # a malformed card, such as an unquoted sexagesimal angle
            position = _parse_position(header[ra_keyword], header.get(dec_keyword))
            if position is not None:
                return position
    return None


def find_position_columns(column_names: Iterable[str]) -> tuple[str, str] | None:
    """Return the columns of right ascension and declination among `column_names`, or None."""
    columns = {compact_name(name): name for name in column_names}
    for ra_name, dec_name in _COMPACT_POSITION_NAMES:
        if ra_name in columns and dec_name in columns:
            return columns[ra_name], columns[dec_name]
    return None


def find_row_positions(table: Table) -> list[Position | None]:
    """Return the position in the columns of each row of `table`, or None for a row without one."""
    names = find_position_columns(table.colnames)
    if names is None:
        return [None] * len(table)
    ra_values, dec_values = (_list_angles(table[name]) for name in names)
    return [_parse_position(ra, dec) for ra, dec in zip(ra_values, dec_values, strict=True)]


def compute_separation(first: Position, second: Position) -> float:
    """Return the angle between two positions in arcseconds, by the haversine formula."""
    first_ra, first_dec, second_ra, second_dec = map(math.radians, (*first, *second))
    dec_term = math.sin((first_dec - second_dec) / 2) ** 2
    ra_term = math.cos(first_dec) * math.cos(second_dec) * math.sin((first_ra - second_ra) / 2) ** 2
    return 3600 * math.degrees(2 * math.asin(min(1, math.sqrt(dec_term + ra_term))))


def _list_angles(column: Column) -> list[object]:
    """Return the values of `column`, in degrees if they are numbers with a unit of angle."""
    values = np.ma.asarray(column)
    unit = u.hourangle if column.unit == u.hour else column.unit
    if values.dtype.kind in "fiu" and unit is not None and unit.is_equivalent(u.deg):
        values = values * unit.to(u.deg)
    return list(values.tolist())


def _parse_position(ra: object, dec: object) -> Position | None:
    """Return the position, or None if it is invalid or the placeholder (0, 0)."""
    ra_degrees = _parse_angle(ra, is_ra=True)
    dec_degrees = _parse_angle(dec, is_ra=False)
    is_valid = abs(ra_degrees) <= 360 and abs(dec_degrees) <= 90
    is_placeholder = ra_degrees == dec_degrees == 0
    return (ra_degrees, dec_degrees) if is_valid and not is_placeholder else None


def _parse_angle(value: object, is_ra: bool) -> float:
    """Return `value` in degrees, or NaN. A sexagesimal right ascension is in hours by default."""
    # Astropy's `Angle` takes longer to import and to parse than a small file takes to read.
    text = (value.decode(errors="replace") if isinstance(value, bytes) else str(value)).strip()
    match = _SEXAGESIMAL.fullmatch(text)
    if match is None:
        try:
            return float(text.removesuffix("deg"))
        except ValueError:
            return math.nan
    angle = int(match["whole"]) + float(match["minutes"]) / 60 + float(match["seconds"] or 0) / 3600
    if is_ra and match["separator"] not in "d°" and angle < 24:
        angle *= _DEGREES_PER_HOUR
    return -angle if match["sign"] == "-" else angle
