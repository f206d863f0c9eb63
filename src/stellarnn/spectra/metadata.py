"""The `meta` table of a `Spectra`, which has one row per spectrum."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from astropy.table import Row, Table
from numpy.typing import ArrayLike

from .._utils.validation import Array
from ..tables.concatenate import concatenate_tables
from ..tables.identifiers import find_identifiers

# A pandas DataFrame or Series is accepted too; pandas is not a dependency, so it is not named.
type TableLike = Table | Row | Mapping[str, object]
type RowIndex = slice | ArrayLike


class HeaderMeta(dict[str, object]):
    """Scalar metadata from a file's header, which applies to every row.

    Building a Table takes longer than reading a small file, so `Spectra` converts this to one only
    when `meta` is accessed.
    """


@dataclass(frozen=True, eq=False)
class Origin:
    """What a file states about some spectra, beyond `meta`. It decides which spectra are merged.

    The spectra of one table or image share one instance.
    """

    path: str = ""
    extension: str = ""  # EXTNAME
    position: tuple[float, float] | None = None  # right ascension and declination, in degrees
    object_names: Mapping[str, str] = field(default_factory=dict)  # by header keyword
    slit_names: Mapping[str, str] = field(default_factory=dict)  # comparable only within a file
    default_names: tuple[str, ...] = ()  # names that identify no object, such as the file's stem
    target: str = ""  # the group that `join` assigned to a spectrum without a name
    unreported_merges: tuple[str, ...] = ()  # a description of each


def as_table(table: TableLike | None) -> Table:
    """Convert a table or row of Astropy or pandas, or a dictionary of columns, to a Table."""
    if isinstance(table, Table) or not hasattr(table, "iloc"):
        return Table(table, copy=False)
    frame: Any = table  # a DataFrame or a Series
    if frame.ndim == 1:
        frame = frame.to_frame().T.infer_objects()
    return Table.from_pandas(frame)


def check_meta(meta: TableLike | None, row_count: int) -> Table:
    """Return a copy of `meta` as a Table that has `row_count` rows, or no columns.

    In a dictionary, a scalar is repeated for every row.
    """
    try:
        if isinstance(meta, Table):
            table = meta.copy()
        elif isinstance(meta, dict):
            columns = {
                name: np.repeat(values, row_count) if np.ndim(values) == 0 else values
                for name, values in meta.items()
            }
            table = Table(columns)
        else:
            table = as_table(meta).copy()
    except (TypeError, ValueError) as error:
        raise ValueError(f"meta must be a table or a dictionary of columns: {error}") from None
    if table.columns and len(table) != row_count:
        raise ValueError(
            f"meta must have one row for each of {row_count} spectra, not {len(table)}"
        )
    return table


def concatenate_meta(metas: Sequence[Table | HeaderMeta], row_counts: Sequence[int]) -> Table:
    """Concatenate the rows of `metas`, of which `metas[i]` describes `row_counts[i]` spectra."""
    if _is_uniform_header_meta(metas):
        # Fast path for a directory of small files: build one Table instead of one per file.
        return Table(
            {key: np.repeat([meta[key] for meta in metas], row_counts) for key in metas[0]}
        )
    tables = [
        meta if isinstance(meta, Table) else check_meta(meta, row_count)
        for meta, row_count in zip(metas, row_counts, strict=True)
    ]
    return concatenate_tables(tables)


def _is_uniform_header_meta(metas: Sequence[Table | HeaderMeta]) -> bool:
    """Return whether all `metas` are non-empty HeaderMeta with the same keys and value types."""
    if not all(isinstance(meta, HeaderMeta) and meta for meta in metas):
        return False
    schemas = {(tuple(meta), tuple(map(type, meta.values()))) for meta in metas}
    return len(schemas) == 1


def get_display_names(meta: Table, row_count: int) -> list[str]:
    """Return a name for each of the `row_count` rows of `meta`, for plots and listings.

    In order of preference: an identifier, the stellar parameters, the file, or the row index.
    """
    identifiers = find_identifiers(name for name in meta.colnames if name != "file")
    if identifiers:
        return [str(identifier) for identifier in meta[identifiers[0]]]
    if {"teff", "logg", "mh"} <= set(meta.colnames):
        labels = Table(meta, copy=False).iterrows("teff", "logg", "mh")
        return [f"{teff:g} K, log g {logg:g}, [M/H] {mh:g}" for teff, logg, mh in labels]
    if "file" in meta.colnames:
        return [str(path) for path in meta["file"]]
    return [str(row) for row in range(row_count)]


def normalize_row_index(rows: RowIndex, row_count: int) -> slice | Array:
    """Convert `rows`, an index into `row_count` rows, to a slice or a 1-D array of integers.

    Indexing with the result never drops the row axis, even if `rows` is one integer.
    """
    if isinstance(rows, slice):
        return rows
    if not isinstance(rows, tuple):  # `spectra[0, 1]` would otherwise select two rows
        index = np.atleast_1d(np.asarray(rows))
        if index.size == 0:
            index = index.astype(int)  # an empty list has the dtype float64
        if index.ndim == 1 and index.dtype.kind in "iub":
            return np.arange(row_count)[index]
    raise TypeError(f"rows must be integers, a slice or booleans, got {rows!r}")


def find_column(meta: Table, name: str) -> str | None:
    """Return the column of `meta` called `name`, or else the first that differs only in case."""
    matches = [column for column in meta.colnames if column.lower() == str(name).lower()]
    if name in matches:
        return name
    return matches[0] if matches else None
