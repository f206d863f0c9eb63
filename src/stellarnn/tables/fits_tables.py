"""Conversion of a FITS table HDU to an Astropy table.

`Table.read` does the work, except for binary tables whose stored values need no conversion. Most
of its time goes into interpreting the column keywords, which for the 60 columns of a DESI
FIBERMAP adds a third to the time for the whole file. The files of one survey have the same
columns, so the fast path reuses Astropy's interpretation of them.
"""

import re
from collections.abc import Hashable
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.io.fits.connect import REMOVE_KEYWORDS
from astropy.table import Column, MaskedColumn, Table

from .._utils.validation import Array
from .errors import translate_parser_errors
from .fits_hdus import TableHDU

_COLUMN_KEYWORD = re.compile(r"T[A-Z]+\d+")
_NON_METADATA_KEYWORDS = frozenset({*REMOVE_KEYWORDS, "COMMENT", "HISTORY", ""})
_MIXIN_COLUMNS_CARD = ("COMMENT", "--BEGIN-ASTROPY-SERIALIZED-COLUMNS--")

# The TFORM codes of text, integers and floats, which NumPy can use as they are stored.
_PLAIN_FORMATS = "ABIJKED"

_MAX_CACHED_LAYOUTS = 16


class _ColumnSpec(NamedTuple):
    """The name, the unit and the IVOA Unified Content Descriptor of one column."""

    name: str
    unit: u.UnitBase | None
    ucd: str | None


class _RowLayout(NamedTuple):
    """The structured dtype of a stored row, and the description of each of its fields."""

    dtype: np.dtype
    columns: list[_ColumnSpec]


# Keyed by the column keywords and their values. None marks a table that needs `Table.read`.
_layout_cache: dict[Hashable, _RowLayout | None] = {}


def get_column_names(hdu: TableHDU) -> list[str]:
    """Return the column names of `hdu`, at a fraction of the cost of `hdu.columns.names`."""
    with translate_parser_errors():
        column_numbers = range(1, hdu.header["TFIELDS"] + 1)
    return [str(hdu.header.get(f"TTYPE{number}", "")) for number in column_numbers]


def read_fits_table(hdu: TableHDU, file_bytes: Array | None = None) -> Table:
    """Return the table in `hdu`, with Unicode text, and each column's UCD in its `meta`.

    `file_bytes`, the content of the file that `hdu` was opened from, enables the fast path.
    """
    if file_bytes is not None and isinstance(hdu, fits.BinTableHDU):
        table = read_plain_table(hdu, file_bytes)
        if table is not None:
            return table
    return _read_with_astropy(hdu)


def _read_with_astropy(hdu: TableHDU) -> Table:
    """Return the result of `Table.read`, with the UCDs added and the null values corrected."""
    with translate_parser_errors():
        table = Table.read(hdu, mask_invalid=False, unit_parse_strict="silent")
    table.convert_bytestring_to_unicode()
    for number, column in enumerate(hdu.data.columns, 1):
        if column.name not in table.colnames:  # a component of a mixin column
            continue
        if ucd := hdu.header.get(f"TUCD{number}"):
            table[column.name].info.meta["ucd"] = ucd
        # TNULL is a stored value, but Astropy compares it with the scaled ones.
        if isinstance(column.null, int) and (column.bscale or column.bzero):
            is_null = hdu.data.view(np.ndarray)[column.name] == column.null
            table[column.name] = MaskedColumn(table[column.name], mask=False)
            table[column.name].mask = is_null.reshape(table[column.name].shape)
    return table


def read_plain_table(
    hdu: fits.BinTableHDU, file_bytes: Array, rows: slice = slice(None)
) -> Table | None:
    """Return a view of `rows` of `hdu` in `file_bytes`, or None if a column needs conversion."""
    header = hdu.header
    cards = list(header.items())
    if _MIXIN_COLUMNS_CARD in cards:
        return None
    column_cards = []
    meta: dict[str, object] = {}
    for keyword, value in cards:
        if _COLUMN_KEYWORD.fullmatch(keyword):
            column_cards.append((keyword, value))
        elif keyword not in _NON_METADATA_KEYWORDS:
            meta.setdefault(keyword, value)

    layout = _get_row_layout(hdu, cache_key=(header.get("TFIELDS"), *column_cards))
    if layout is None or layout.dtype.itemsize != header.get("NAXIS1"):
        return None
    with translate_parser_errors():
        data_offset = hdu.fileinfo()["datLoc"]
        records = np.frombuffer(file_bytes, layout.dtype, header["NAXIS2"], offset=data_offset)
    columns = [_build_column(records[spec.name][rows], spec) for spec in layout.columns]
    table = Table(columns, meta=meta, copy=False)
    table.convert_bytestring_to_unicode()
    return table


def _build_column(values: Array, spec: _ColumnSpec) -> Column:
    if values.dtype.kind == "S":
        values = np.strings.rstrip(values)  # FITS pads text with spaces
    meta = {"ucd": spec.ucd} if spec.ucd else None
    return Column(values, spec.name, unit=spec.unit, meta=meta, copy=False)


def _get_row_layout(hdu: fits.BinTableHDU, cache_key: Hashable) -> _RowLayout | None:
    """Return the result of `_derive_row_layout`, from the cache if `cache_key` is known."""
    if cache_key in _layout_cache:
        return _layout_cache.get(cache_key)
    if len(_layout_cache) >= _MAX_CACHED_LAYOUTS:
        _layout_cache.clear()
    layout = _derive_row_layout(hdu)
    _layout_cache[cache_key] = layout
    return layout


def _derive_row_layout(hdu: fits.BinTableHDU) -> _RowLayout | None:
    """Return the layout of the rows of `hdu`, or None unless all its columns are plain."""
    with translate_parser_errors():
        columns = hdu.columns
        dtype = columns.dtype.newbyteorder(">")
    if not len(columns) or not all(map(_is_plain_column, columns)):
        return None
    specs = []
    for number, column in enumerate(columns, 1):
        unit = u.Unit(column.unit, format="fits", parse_strict="silent") if column.unit else None
        specs.append(_ColumnSpec(column.name, unit, hdu.header.get(f"TUCD{number}")))
    return _RowLayout(dtype, specs)


def _is_plain_column(column: fits.Column) -> bool:
    """Return whether the stored values of `column` need no scaling, masking or decoding."""
    if column.bscale or column.bzero or column.null is not None or column.coord_type:
        return False
    return bool(column.name) and column.format.format in _PLAIN_FORMATS
