"""Concatenation of tables whose columns may differ in presence and type."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from astropy.table import Column, Table, vstack

from .identifiers import is_identifier

# Bounds the memory of a group in `group_tables`, since even an empty table takes some.
_MAX_TABLES_PER_GROUP = 500


def concatenate_tables(tables: Sequence[Table]) -> Table:
    """Return the rows of all `tables` as one table, with missing values masked.

    A column that is text in any table becomes text in the result. Identifiers and other long
    integers keep all their digits, which NumPy's promotion to float would round.
    """
    schemas = {_get_schema(table) for table in tables}
    if len(schemas) == 1 and not tables[0].has_masked_columns:
        return _concatenate_same_schema(tables)
    return vstack(_unify_dtypes(tables), metadata_conflicts="silent")


def _get_schema(table: Table) -> tuple[object, ...]:
    """Return a hashable description of the columns of `table`."""
    return tuple(
        (name, type(column), column.dtype.kind, column.shape[1:], column.unit)
        for name, column in table.columns.items()
    )


def _concatenate_same_schema(tables: Sequence[Table]) -> Table:
    """Concatenate unmasked `tables` with NumPy; `vstack` takes 100 times as long per table."""
    first = tables[0]
    columns = [
        np.concatenate([np.asarray(table.columns[name]) for table in tables])
        for name in first.colnames
    ]
    units = [column.unit for column in first.columns.values()]
    table_class = type(first)
    return table_class(
        columns, names=first.colnames, units=units or None, meta=first.meta, copy=False
    )


def _unify_dtypes(tables: Sequence[Table]) -> list[Table]:
    """Return shallow copies of `tables` whose columns `vstack` can combine without loss."""
    dtype_kinds: defaultdict[str, set[str]] = defaultdict(set)
    for table in tables:
        for name in table.colnames:
            dtype_kinds[name].add(table[name].dtype.kind)

    copies = [table.copy(copy_data=False) for table in tables]
    for table in copies:
        for name in table.colnames:
            if len(dtype_kinds[name]) > 1:
                table[name] = _convert_column(table[name], dtype_kinds[name])
    return copies


def _convert_column(column: Column, dtype_kinds: set[str]) -> Column:
    """Return `column` in a dtype compatible with `dtype_kinds`, its kinds in all the tables."""
    name = column.info.name
    if column.dtype.kind in "US":
        return column
    if "S" in dtype_kinds:
        return column.astype("S")
    if "U" in dtype_kinds or ("f" in dtype_kinds and is_identifier(name)):
        return column.astype("U")
    if column.dtype.kind == "u" and "i" in dtype_kinds:
        if np.any(column > np.iinfo(np.int64).max):
            raise ValueError(
                f"column {name} is signed in one file, and too large for int64 in another"
            )
        return column.astype(np.int64)
    return column


def group_tables(tables: Iterable[Table], min_row_count: int) -> Iterator[list[Table]]:
    """Yield lists of consecutive `tables` that have at least `min_row_count` rows together.

    The last list may have fewer rows, and so may a list of very many small tables.
    """
    group: list[Table] = []
    row_count = 0
    for table in tables:
        group.append(table)
        row_count += len(table)
        if row_count >= min_row_count or len(group) == _MAX_TABLES_PER_GROUP:
            yield group
            group = []
            row_count = 0
    if group:
        yield group
