"""Parsing of the rows of CSV and similar text into typed columns.

Unlike Astropy's readers, this accepts decimal commas, keeps identifiers exact, and reports each
invalid row by its line number, so that the caller can skip it.
"""

import csv
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from contextlib import suppress

import numpy as np
from astropy.table import Table

from .._utils.validation import Array
from .array_cells import parse_array_columns
from .column_names import normalize_name
from .errors import RowErrorHandler
from .identifiers import is_identifier
from .text_cells import MISSING_MARKERS, Record, has_open_quote, is_number, is_row, quote_cell
from .text_layout import TextLayout

_CANONICAL_INTEGER = re.compile(r"0|-?[1-9]\d*")  # converts to int and back without change
_POSSIBLE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")

# A text column with a longer cell has the dtype object, which needs no padding.
_MAX_FIXED_WIDTH = 200


def parse_delimited(
    layout: TextLayout, records: Sequence[Record], on_row_error: RowErrorHandler
) -> Table:
    """Return the table in `records`, the rows that follow the header.

    `meta["lines"]` holds the line number of each row, and `meta["headerless"]` whether the file
    has no header. A column with neither a name nor values is dropped.
    """
    line_numbers, raw_columns = _split_columns(records, layout, on_row_error)
    header = layout.column_names or ("",) * layout.column_count

    names = []
    columns: list[Array | list[str]] = []
    for number, (name, raw_column) in enumerate(zip(header, raw_columns, strict=True), 1):
        if isinstance(raw_column, np.ndarray):
            column: Array | list[str] = raw_column
            has_values = False  # an array cannot be interpreted without a name
        else:
            column = list(map(str.strip, raw_column))
            has_values = not MISSING_MARKERS.issuperset(column)
        if name.strip() or has_values:
            names.append(name.strip() or f"col{number}")
            columns.append(column)
    _check_unique_names(names)

    value_columns = [
        column
        for name, column in zip(names, columns, strict=True)
        if isinstance(column, list) and not is_identifier(name)
    ]
    _replace_decimal_commas(value_columns, line_numbers, layout.separator)
    arrays = [
        _convert_cells(column, name) if isinstance(column, list) else column
        for name, column in zip(names, columns, strict=True)
    ]
    meta = {"lines": np.array(line_numbers, int), "headerless": layout.column_names is None}
    return Table(arrays, names=_pad_repeated_names(names), meta=meta, copy=False)


def _split_columns(
    records: Sequence[Record], layout: TextLayout, on_row_error: RowErrorHandler
) -> tuple[list[int], list[Array | tuple[str, ...]]]:
    """Return the line number of each valid row, and each column as a matrix or as its cells."""
    if layout.column_names:
        columns = parse_array_columns(records, layout.separator, layout.column_count)
        if columns is not None:
            return [line_number for line_number, _ in records], columns
    line_numbers, rows = _split_rows(records, layout, on_row_error)
    if not rows:
        return [], [()] * layout.column_count
    return line_numbers, list(zip(*rows, strict=True))


def _split_rows(
    records: Sequence[Record], layout: TextLayout, on_row_error: RowErrorHandler
) -> tuple[list[int], list[list[str]]]:
    """Return the line number and the cells of each valid row in `records`."""
    text_line_numbers = []
    texts = []
    for line_number, text in records:
        if '"' in text and has_open_quote(text):
            on_row_error(f"line {line_number} has a quotation mark that is not closed")
        elif is_row(text):
            text_line_numbers.append(line_number)
            texts.append(text.replace("\t", " ").strip() if layout.separator == " " else text)

    header = list(layout.column_names or ())
    reader = csv.reader(texts, delimiter=layout.separator, skipinitialspace=True)
    line_numbers = []
    rows = []
    text_index = 0
    for row in reader:
        line_number = text_line_numbers[text_index]
        text_index = reader.line_num  # stray quotes can make one row consume several texts
        if len(row) != layout.column_count:
            on_row_error(
                f"line {line_number} has {len(row)} values, but the table has {layout.column_count}"
            )
        elif row != header or is_number(row[0]):  # concatenated files repeat their header
            line_numbers.append(line_number)
            rows.append(row)
    return line_numbers, rows


def _check_unique_names(names: list[str]) -> None:
    """Raise `ValueError` if the most frequent of `names` is repeated and is not a wavelength."""
    if not names:
        return
    [(name, count)] = Counter(map(str.lower, names)).most_common(1)
    if count > 1 and not is_number(name):
        raise ValueError(f"the header names {quote_cell(name)} twice")


def _pad_repeated_names(names: list[str]) -> list[str]:
    """Return `names` made unique by trailing spaces. A wavelength repeats where arms overlap."""
    counts: Counter[str] = Counter()
    unique_names = []
    for name in names:
        unique_names.append(name.ljust(len(name) + counts[name]))
        counts[name] += 1
    return unique_names


def _replace_decimal_commas(
    columns: list[list[str]], line_numbers: list[int], separator: str
) -> None:
    """Replace the decimal commas in the numeric `columns` by points, in place.

    Raise `ValueError` if the commas could be thousands separators, as in 1,234, or if the table
    also has decimal points.
    """
    comma_columns = [cells for cells in columns if _has_decimal_comma(cells)]
    if not comma_columns:
        return
    comma_numbers = list(_iter_numbers_with_mark(comma_columns, line_numbers, ","))
    comma_line, comma_cell = comma_numbers[0]
    # Spreadsheets separate cells by semicolons exactly where the comma is the decimal mark.
    if separator != ";" and all(_POSSIBLE_THOUSANDS.fullmatch(cell) for _, cell in comma_numbers):
        raise ValueError(
            f"line {comma_line}: {comma_cell} could hold a decimal comma or thousands; "
            "save the file with neither"
        )
    point_number = next(_iter_numbers_with_mark(columns, line_numbers, "."), None)
    if point_number is not None:
        point_line, point_cell = point_number
        raise ValueError(
            f"line {comma_line} has {comma_cell}, but line {point_line} has {point_cell}; "
            "use one decimal mark"
        )
    for cells in comma_columns:
        cells[:] = [cell.replace(",", ".") for cell in cells]


def _has_decimal_comma(cells: list[str]) -> bool:
    """Return whether the first of `cells` that contains a comma is a number."""
    return is_number(next((cell for cell in cells if "," in cell), ""))


def _iter_numbers_with_mark(
    columns: list[list[str]], line_numbers: list[int], mark: str
) -> Iterator[tuple[int, str]]:
    """Yield the line number and the text of each number in `columns` that contains `mark`."""
    for cells in columns:
        for line_number, cell in zip(line_numbers, cells, strict=True):
            if mark in cell and is_number(cell):
                yield line_number, cell


def _convert_cells(cells: list[str], column_name: str) -> Array:
    """Return `cells` as integers, floats, booleans or text, with missing values masked."""
    if is_identifier(column_name):
        return _convert_identifiers(cells, column_name)
    distinct_cells = set(cells)
    values = distinct_cells - MISSING_MARKERS
    has_missing_cells = values != distinct_cells
    mask = [cell in MISSING_MARKERS for cell in cells] if has_missing_cells else None

    column = None
    if "_" not in "".join(values):  # Python would read 1_0 as 10
        column = _try_parse_numbers(cells, mask, (int, float))
    if column is None:
        if mask is None and {value.lower() for value in values} <= {"true", "false"}:
            return np.array([cell.lower() == "true" for cell in cells])
        column = _convert_text(cells, values)
    return column if mask is None else np.ma.array(column, mask=mask)


def _convert_identifiers(cells: list[str], column_name: str) -> Array:
    """Return `cells` as integers if that preserves their spelling, and otherwise as text."""
    values = set(cells) - {""}
    is_always_text = normalize_name(column_name) in ("name", "file")
    if not is_always_text and all(map(_CANONICAL_INTEGER.fullmatch, values)):
        mask = [cell == "" for cell in cells] if "" in cells else None
        column = _try_parse_numbers(cells, mask, (int,))
        if column is not None:
            return column if mask is None else np.ma.array(column, mask=mask)
    return _convert_text(cells, values)


def _try_parse_numbers(
    cells: list[str], mask: list[bool] | None, number_types: Sequence[type]
) -> Array | None:
    """Return `cells` as the first of `number_types` that fits, or None. Masked cells become 0."""
    if mask is not None:
        cells = ["0" if is_masked else cell for cell, is_masked in zip(cells, mask, strict=True)]
    for number_type in number_types:
        with suppress(ValueError, OverflowError):
            return np.fromiter(map(number_type, cells), number_type, len(cells))
    return None


def _convert_text(cells: list[str], distinct_values: set[str]) -> Array:
    """Return `cells` as an array, without the apostrophes that mark text for spreadsheets."""
    max_length = max(map(len, distinct_values), default=0)
    dtype = object if max_length > _MAX_FIXED_WIDTH else str
    return np.array([cell.removeprefix("'") for cell in cells], dtype)
