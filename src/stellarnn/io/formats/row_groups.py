"""Grouping of the rows of a table with one sample per row into spectra.

The rows are first grouped by an identifier column. A group is then split again by any column, such
as an epoch or an unrecognised identifier, whose values each repeat the same wavelengths. Without
that step, several spectra would be averaged silently. Blocks of rows whose other identifiers or
positions disagree are separate spectra too, whichever wavelengths they cover.
"""

from collections.abc import Collection, Iterable
from itertools import combinations

import numpy as np
from astropy.table import Table

from ..._utils.validation import Array
from ...tables.identifiers import find_main_identifier, is_object_identifier, is_placeholder
from ..column_roles import is_arm_column
from ..columns import INDEX_COLUMN, Columns
from ..positions import (
    MAX_SEPARATION_ARCSEC,
    Position,
    compute_separation,
    find_position_columns,
    find_row_positions,
)

# The thresholds of `_count_spectra`.
_COMPARED_VALUE_COUNT = 4  # only this many of a column's most frequent values are compared
_MIN_SHARED_FRACTION = 0.5  # of the wavelengths, or of their range
_MAX_SIZE_RATIO = 100  # between the largest spectrum and the smaller of the two compared
_MIN_INTERLEAVED_CHANGE_RATE = 0.9  # changes of value per row


def find_group_key(columns: Columns) -> str | None:
    """Return the column that identifies the spectrum of each row, or None."""
    return columns.find(INDEX_COLUMN) or find_main_identifier(columns.table.colnames)


def group_spectrum_rows(
    columns: Columns, used_columns: Collection[str], wavelength: Array
) -> tuple[list[str], list[Array]]:
    """Return the columns that distinguish the spectra, and the row indices of each spectrum.

    The spectra are in order of first appearance. `used_columns` hold the measurements, and are
    never keys. `wavelength` is (n_rows,).
    """
    key = find_group_key(columns)
    keys = [] if key is None else [key]
    groups = [np.arange(len(wavelength))]
    if key is not None:
        key_groups = _group_by_key(columns, key)
        # A column such as "id" with a distinct value in every row numbers the samples.
        is_row_counter = len(key_groups) == len(wavelength) and key.lower().endswith("id")
        if is_row_counter:
            keys = []
        else:
            groups = key_groups
    if key == INDEX_COLUMN:
        return [key], groups

    candidates = {
        name: np.asarray(columns.table[name])
        for name in columns.table.colnames
        if name not in used_columns
        and not columns.contains_arrays(name)
        and not is_arm_column(name)
    }
    for name in filter(is_object_identifier, candidates):
        if name != key:
            subgroups = [part for rows in groups for part in _split_by_name(candidates[name], rows)]
            keys = [*keys, name] if len(subgroups) > len(groups) else keys
            groups = subgroups
    if position_columns := find_position_columns(candidates):
        positions = Table([columns.table[name] for name in position_columns], copy=False)
        subgroups = [part for rows in groups for part in _split_by_position(positions, rows)]
        keys = [*keys, *position_columns] if len(subgroups) > len(groups) else keys
        groups = subgroups
    return _split_repeated_spectra(keys, groups, candidates, wavelength)


def _find_blocks(columns: Iterable[Array], rows: Array) -> list[Array]:
    """Split `rows` wherever one of `columns` changes, unless that leaves a block of one row."""
    is_change = np.any([values[rows[1:]] != values[rows[:-1]] for values in columns], axis=0)
    block_starts = np.flatnonzero(is_change) + 1
    block_sizes = np.diff([0, *block_starts, len(rows)])
    return np.split(rows, block_starts) if block_sizes.min() > 1 else [rows]


def _split_by_name(names: Array, rows: Array) -> list[Array]:
    """Return the `rows` of each of `names`, if these form blocks and none is a placeholder."""
    blocks = _find_blocks([names], rows)
    if len(blocks) == 1 or any(is_placeholder(str(names[block[0]])) for block in blocks):
        return [rows]
    return [rows[indices] for indices in _group_equal_values(names[rows])]


def _split_by_position(positions: Table, rows: Array) -> list[Array]:
    """Return the `rows` of each object, if the `positions` form blocks that disagree."""
    blocks = _find_blocks(map(np.asarray, positions.itercols()), rows)
    if len(blocks) == 1:
        return blocks
    block_positions = find_row_positions(positions[[block[0] for block in blocks]])
    objects: dict[Position, list[Array]] = {}
    for block, position in zip(blocks, block_positions, strict=True):
        if position is None:
            return [rows]
        matches = (
            other
            for other in objects
            if compute_separation(position, other) <= MAX_SEPARATION_ARCSEC
        )
        objects.setdefault(next(matches, position), []).append(block)
    return [np.concatenate(object_blocks) for object_blocks in objects.values()]


def _group_by_key(columns: Columns, key: str) -> list[Array]:
    """Return the row indices for each value of the column `key`, and report rows without one."""
    values = columns.table[key]
    is_empty = np.ma.getmaskarray(values)
    if values.dtype.kind == "U":
        is_empty = is_empty | (np.asarray(values) == "")
    for row in np.flatnonzero(is_empty):
        columns.report_row_error(row, f"{key} is empty")
    valid_rows = np.flatnonzero(~is_empty)
    groups = _group_equal_values(np.asarray(values)[valid_rows])
    return [valid_rows[indices] for indices in groups if len(indices)]


def _split_repeated_spectra(
    keys: list[str], groups: list[Array], candidates: dict[str, Array], wavelength: Array
) -> tuple[list[str], list[Array]]:
    """Split `groups` recursively by the columns `candidates`; return the new keys and groups."""
    final_groups: list[Array] = []
    stack = groups[::-1]
    while stack:
        rows = stack.pop()
        split_column = _find_split_column(candidates, rows, wavelength[rows])
        if split_column is None:
            final_groups.append(rows)
            continue
        is_only_group = not final_groups and not stack
        if is_only_group:  # the earlier keys are constant, so they distinguish nothing
            keys = [split_column]
        elif split_column not in keys:
            keys = [*keys, split_column]
        subgroups = _group_equal_values(candidates[split_column][rows])
        stack += [rows[indices] for indices in reversed(subgroups)]
    return keys, final_groups


def _group_equal_values(values: Array) -> list[Array]:
    """Return the indices of each distinct value in `values`, in order of first appearance."""
    _, first_index, group_index = np.unique(values, return_index=True, return_inverse=True)
    order = np.argsort(first_index[group_index], kind="stable")
    group_starts = np.flatnonzero(np.diff(group_index[order])) + 1
    return np.split(order, group_starts)


def _find_split_column(candidates: dict[str, Array], rows: Array, wavelength: Array) -> str | None:
    """Return the name of the column in `candidates` that splits `rows` into the most spectra.

    `wavelength` is that of `rows`. Return None if the rows are a single spectrum.
    """
    steps = np.diff(wavelength)
    is_monotonic = (steps > 0).all() or (steps < 0).all()
    best_column = None
    best_count = 1
    for name, values in candidates.items():
        # Monotonic wavelengths are one spectrum, unless names show that several are interleaved.
        if is_monotonic and values.dtype.kind != "U":
            continue
        spectrum_count = _count_spectra(values[rows], wavelength)
        if spectrum_count > best_count:
            best_column = name
            best_count = spectrum_count
    return best_column


def _count_spectra(values: Array, wavelength: Array) -> int:
    """Return the number of distinct `values` if they label separate spectra, or else 1.

    They do if two of the most frequent values share more than half of their `wavelength` entries.
    If the values form contiguous blocks, or are interleaved names, it suffices that the two share
    more than half of their wavelength range.
    """
    change_count = np.count_nonzero(values[1:] != values[:-1])
    if change_count == 0:
        return 1
    _, group_index, sizes = np.unique(values, return_inverse=True, return_counts=True)
    if len(sizes) < 2 or np.median(sizes) < 2:
        return 1
    is_text = values.dtype.kind == "U"
    is_interleaved = is_text and change_count > _MIN_INTERLEAVED_CHANGE_RATE * len(values)
    is_in_blocks = change_count == len(sizes) - 1

    largest_groups = np.argsort(-sizes, kind="stable")[:_COMPARED_VALUE_COUNT]
    group_wavelengths = [wavelength[group_index == group] for group in largest_groups]
    size_threshold = max(1, sizes.max() / _MAX_SIZE_RATIO)
    for larger, smaller in combinations(group_wavelengths, 2):
        shared_fraction = len(np.intersect1d(larger, smaller)) / len(larger)
        if is_interleaved or is_in_blocks:
            shared_fraction = max(shared_fraction, _compute_range_overlap(larger, smaller))
        if shared_fraction > _MIN_SHARED_FRACTION and len(smaller) > size_threshold:
            return len(sizes)
    return 1


def _compute_range_overlap(first: Array, second: Array) -> float:
    """Return the intersection of the ranges of `first` and `second`, divided by their union."""
    intersection = min(first.max(), second.max()) - max(first.min(), second.min())
    union = np.ptp(np.append(first, second))
    return intersection / union if union else 0.0
