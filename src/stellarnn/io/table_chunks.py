"""Alignment of the chunks of a large table with its stars, so that no spectrum is divided."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from functools import partial
from itertools import chain, islice

import numpy as np
from astropy.table import Table

from .._utils.limits import MAX_SAMPLES
from .._utils.validation import Array
from ..tables.concatenate import concatenate_tables
from ..tables.errors import RowErrorHandler
from ..tables.identifiers import find_identifiers
from ..tables.table_file import FileChunk
from ..tables.text_cells import is_number
from .column_roles import is_arm_column
from .columns import Columns
from .formats.gaia_coefficients import find_table_release
from .formats.row_groups import find_group_key
from .formats.tabular import detect_table_layout
from .spectrum_file import SpectrumFile

# Returns a file whose content is the chunk, and which collects invalid rows instead of raising.
type ChunkPreviewer = Callable[[FileChunk], SpectrumFile]

# A table is taken to be sorted by star if this fraction of its runs have distinct identifiers.
_MIN_DISTINCT_RUN_FRACTION = 0.9
# The bound on the rows buffered for one star. It leaves room for overlapping arms and one chunk.
_MAX_BUFFERED_ROWS = 4 * MAX_SAMPLES


class NonContiguousRowsError(ValueError):
    """The rows of a star are not adjacent, so the table can only be read whole."""


def align_chunks_to_stars(
    chunks: Iterator[FileChunk], preview_chunk: ChunkPreviewer
) -> Iterator[FileChunk]:
    """Yield the rows of `chunks` in chunks of whole stars.

    Yield nothing if there is only one chunk, or if the table's layout cannot be split.
    """
    first_chunks = list(islice(chunks, 2))
    if len(first_chunks) < 2:
        return
    with closing(preview_chunk(first_chunks[0])) as preview:
        can_split, key = _plan_split(preview.columns)
        has_coefficients = preview.columns.find("bp_coefficients") is not None
        release = find_table_release(preview.columns)
    if has_coefficients and release != "dr3":  # the first chunk may hold only truncated rows
        with closing(preview_chunk(first_chunks[1])) as preview:
            release = find_table_release(preview.columns) or release
    # A chunk may hold its rows. Unlike a list, an exhausted iterator releases its items.
    chunks = chain(iter(first_chunks), chunks)
    del first_chunks, preview
    if not can_split:
        return
    if key is None:
        yield from map(partial(replace, data_release=release), chunks)
    else:
        yield from _regroup_by_key(chunks, key, preview_chunk)


def _plan_split(columns: Columns) -> tuple[bool, str | None]:
    """Return whether the table can be split, and the column that groups its rows into stars.

    That column is None if each row holds a whole star.
    """
    layout = detect_table_layout(columns)
    key = find_group_key(columns)
    names = columns.table.colnames
    if layout is None:
        is_wide_table = any(map(is_number, names))
        # A table of DIVA's dispersed images, or of labels, also has one star per row.
        has_star_rows = is_wide_table or columns.find("dispi") or find_identifiers(names)
        return bool(has_star_rows), None
    has_row_per_arm = key is not None and any(map(is_arm_column, names))
    if layout == "arrays" and not has_row_per_arm:
        return True, None
    if layout == "cross" or key is None:
        return False, None
    return _is_sorted_by_star(np.asarray(columns.table[key])), key


def _find_run_starts(identifiers: Array) -> Array:
    """Return the index at which each run of equal `identifiers` starts."""
    is_start = np.ones(len(identifiers), bool)
    is_start[1:] = identifiers[1:] != identifiers[:-1]
    return np.flatnonzero(is_start)


def _is_sorted_by_star(identifiers: Array) -> bool:
    run_identifiers = identifiers[_find_run_starts(identifiers)].tolist()
    return len(set(run_identifiers)) > _MIN_DISTINCT_RUN_FRACTION * len(run_identifiers)


def _regroup_by_key(
    chunks: Iterator[FileChunk], key: str, preview_chunk: ChunkPreviewer
) -> Iterator[FileChunk]:
    """Yield `chunks`, but move the last star of each, by the column `key`, to the next."""
    pending_rows = Table()
    seen_hashes: set[int] = set()
    for chunk in chunks:
        preview = preview_chunk(chunk)
        first_row = chunk.first_row - len(pending_rows)
        table = _append_rows(pending_rows, preview.columns.table)
        if len(table) > _MAX_BUFFERED_ROWS:
            raise ValueError(
                f"a spectrum may have {MAX_SAMPLES:,} samples, but one {key} has more rows"
            )

        identifiers = np.asarray(table[key])
        run_starts = _find_run_starts(identifiers)
        _check_new_identifiers(identifiers[run_starts[:-1]], key, seen_hashes)
        last_star_start = int(run_starts[-1]) if len(run_starts) else 0
        prefix = f"{preview.display_path}: "
        row_errors = [message.removeprefix(prefix) for message in preview.row_errors or ()]
        if last_star_start > 0 or row_errors:
            complete_rows = _slice_rows(table, slice(last_star_start))
            yield _replace_table(chunk, complete_rows, first_row, row_errors)
        pending_rows = _slice_rows(table, slice(last_star_start, None))

    if len(pending_rows):
        _check_new_identifiers(np.asarray(pending_rows[key][:1]), key, seen_hashes)
        yield _replace_table(chunk, pending_rows, first_row + last_star_start, row_errors=[])


def _check_new_identifiers(identifiers: Array, key: str, seen_hashes: set[int]) -> None:
    """Add `identifiers` to `seen_hashes`, or raise `NonContiguousRowsError` if one is in it.

    Hashes take less memory than the identifiers of millions of stars.
    """
    hashes = {hash(str(name)): name for name in identifiers.tolist() if name != ""}
    for name_hash, name in hashes.items():
        if name_hash in seen_hashes:
            raise NonContiguousRowsError(
                f"the rows of {key} {name} are not contiguous; sort a table this large by {key}"
            )
    seen_hashes.update(hashes)


def _replace_table(
    chunk: FileChunk, table: Table, first_row: int, row_errors: list[str]
) -> FileChunk:
    """Return `chunk` with the parsed `table`. Reading it reports `row_errors`."""
    read_table = partial(_replay_row_errors, table, row_errors)
    return replace(chunk, read_table=read_table, first_row=first_row)


def _replay_row_errors(table: Table, row_errors: list[str], on_row_error: RowErrorHandler) -> Table:
    for message in row_errors:
        on_row_error(message)
    return table


def _slice_rows(table: Table, rows: slice) -> Table:
    """Return `table[rows]`, with the line numbers in its `meta` sliced too."""
    part = table[rows]
    part.meta = dict(table.meta)
    if "lines" in table.meta:
        part.meta["lines"] = table.meta["lines"][rows]
    return part


def _append_rows(first: Table, second: Table) -> Table:
    """Return the rows of `first` followed by those of `second`, with their line numbers."""
    if not len(first):
        return second
    meta = dict(second.meta)
    if "lines" in meta:
        # Popped, so that the concatenation does not try to merge two different arrays.
        meta["lines"] = np.append(first.meta.pop("lines"), meta["lines"])
    table = concatenate_tables([first, second])
    table.meta = meta
    return table
