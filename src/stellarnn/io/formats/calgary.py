"""IRAS LRS spectra in the text format of the Calgary database.

A title line, "IRAS Source: NAME", precedes the 93 rows of the spectrometer's two bands, which have
no header. The first column is the wavelength in µm. A corrected file has two columns, of which the
second is λF_λ in W/m². A raw file has four, of which the second is F_λ in W/m²/µm.
"""

import re

import numpy as np

from ...spectra.container import Spectra
from ..columns import Columns
from ..spectrum_file import SpectrumFile
from .base import Format

_TITLE = re.compile(r'[#"\s]*IRAS Source:\s*(?P<name>[^\s,;="]+)', re.IGNORECASE)
_MAX_TITLE_LINE = 20
_ROW_COUNT = 93
_FLUX_UNIT_BY_COLUMN_COUNT = {2: "W / m2", 4: "W / (m2 um)"}


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has the title line, followed by rows without a header."""
    if source.chunk.read_table:  # a chunk of a large table
        return False
    title = _find_title(source)
    if title is None:
        return False
    line_number, _ = title
    return bool(_parse_rows(source, line_number).table.meta.get("headerless"))


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the one spectrum in `source`, with the name from its title."""
    title = _find_title(source)
    assert title is not None  # `identify` has found it
    line_number, name = title
    columns = _parse_rows(source, line_number)
    column_names = columns.table.colnames
    if len(column_names) not in _FLUX_UNIT_BY_COLUMN_COUNT or len(columns.table) != _ROW_COUNT:
        raise ValueError(
            f"a Calgary file has {_ROW_COUNT} rows of 2 or 4 numbers, "
            f"not {len(columns.table)} of {len(column_names)}"
        )
    flux_unit = source.resolve_unit("flux", _FLUX_UNIT_BY_COLUMN_COUNT[len(column_names)])
    wavelength_unit = source.resolve_unit("wavelength", "um")
    wavelength = np.asarray(columns.read_numbers(column_names[0]), float)
    flux = np.asarray(columns.read_numbers(column_names[1]), float)
    return [Spectra(wavelength * wavelength_unit, flux * flux_unit, meta={"name": name})]


def _find_title(source: SpectrumFile) -> tuple[int, str] | None:
    """Return the title's line number, counted from 1, and the name in it; None without a title."""
    for line_number, text in source.lines[:_MAX_TITLE_LINE]:
        if match := _TITLE.match(text):
            return line_number, match["name"]
    return None


def _parse_rows(source: SpectrumFile, title_line_number: int) -> Columns:
    """Return the table in the lines of `source` that follow the title."""
    parse_rows, rows = source.build_row_parser(iter(source.lines[title_line_number:]))
    return Columns(parse_rows(list(rows), source.report_row_error), source)


FORMAT = Format(
    "calgary", "the title IRAS Source:", identify, load, file_types=("text", "csv", "tsv")
)
