"""The fast path for text whose cells hold arrays of numbers, such as "[1.5, 2.5]".

A kernel parses all arrays into one buffer, and replaces each in the text by a placeholder:
`ARRAY_MARKER` followed by the index of the array. The csv module then only has to split short
lines. Callers fall back to their general parser if the text is irregular in any way.
"""

import csv
from collections.abc import Sequence

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view

from .._core.base.array_cells import ARRAY_MARKER, extract_arrays
from .._utils.validation import Array
from .text_cells import Record

_BLANK_CELLS = ("", "null")
_SAMPLE_RECORD_COUNT = 20


def has_arrays(text: str) -> bool:
    """Return whether the row `text` appears to have a cell with an array."""
    return '"[' in text or '"(' in text


def has_array_records(records: Sequence[Record]) -> bool:
    """Return whether one of the first few `records` appears to have a cell with an array."""
    return any(has_arrays(text) for _, text in records[:_SAMPLE_RECORD_COUNT])


def parse_array_columns(
    records: Sequence[Record], separator: str, column_count: int
) -> list[Array | tuple[str, ...]] | None:
    """Return each column of `records` as a matrix of shape (rows, array length), or as its cells.

    A blank cell in a column of arrays becomes a row of NaN. Return None unless some cells hold
    arrays, every record has `column_count` cells, and the arrays of a column have equal lengths.
    """
    if not has_array_records(records):
        return None
    lines, values, offsets = extract_arrays([text for _, text in records])
    array_count = len(offsets) - 1
    # More markers than arrays mean that the original text contained ARRAY_MARKER.
    if array_count == 0 or sum(line.count(ARRAY_MARKER) for line in lines) != array_count:
        return None
    rows = _split_rows(lines, separator, column_count)
    if rows is None:
        return None

    columns: list[Array | tuple[str, ...]] = []
    for cells in zip(*rows, strict=True):
        if ARRAY_MARKER not in "".join(cells):
            columns.append(cells)
            continue
        matrix = _gather_matrix(cells, values, np.asarray(offsets))
        if matrix is None:
            return None
        columns.append(matrix)
    return columns


def _split_rows(lines: list[str], separator: str, column_count: int) -> list[list[str]] | None:
    """Return the cells of each of `lines`, or None unless each is a row of `column_count` cells."""
    if any(line.startswith("#") for line in lines):
        return None
    try:
        rows = list(csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True))
    except csv.Error:
        return None
    if len(rows) != len(lines) or any(len(row) != column_count for row in rows):
        return None
    return rows


def _gather_matrix(cells: Sequence[str], values: Array, offsets: Array) -> Array | None:
    """Return the arrays that the placeholders in `cells` refer to, as the rows of a matrix.

    Array `i` is `values[offsets[i]:offsets[i + 1]]`. Return None if a cell is neither blank nor a
    placeholder, or if the lengths differ.
    """
    is_filled = np.array([cell not in _BLANK_CELLS for cell in cells])
    placeholders = [cell for cell in cells if cell not in _BLANK_CELLS]
    if not all(cell.startswith(ARRAY_MARKER) and cell[1:].isdecimal() for cell in placeholders):
        return None
    array_indices = np.array([int(cell.removeprefix(ARRAY_MARKER)) for cell in placeholders])
    if array_indices.max() >= len(offsets) - 1:
        return None
    lengths = offsets[array_indices + 1] - offsets[array_indices]
    if np.ptp(lengths) > 0:
        return None

    row_starts = np.zeros(len(cells), np.intp)
    row_starts[is_filled] = offsets[array_indices]
    matrix = sliding_window_view(values, int(lengths[0]))[row_starts]
    matrix[~is_filled] = np.nan
    return matrix
