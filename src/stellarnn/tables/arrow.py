"""Parquet files, and conversion between Arrow's tables and Astropy's.

Astropy's own Parquet support handles neither batches of rows nor null values. This module imports
the optional PyArrow, so import it only after `require_extra("parquet")`.
"""

from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet
from astropy.table import Column, MaskedColumn, Table
from astropy.table.meta import get_header_from_yaml, get_yaml_from_table

from .._utils.limits import MEGABYTE
from .._utils.validation import Array
from .errors import translate_parser_errors

# Astropy stores the units and the metadata under this key, and the mask of x in a column x.mask.
_ASTROPY_HEADER_KEY = "table_meta_yaml"
_MASK_SUFFIX = ".mask"

_BYTES_PER_VALUE = 8
_BYTES_PER_UNICODE_CHARACTER = 4


def read_parquet(source: Path | IO[bytes]) -> Table:
    """Return the whole table in the Parquet file `source`."""
    with translate_parser_errors(), pyarrow.parquet.ParquetFile(source) as file:
        arrow_table = file.read()
    return from_arrow(arrow_table)


def iter_parquet_batches(
    stream: IO[bytes], batch_bytes: int
) -> Iterator[tuple[pa.RecordBatch, int]]:
    """Yield batches of about `batch_bytes` uncompressed bytes, each with the file's row count."""
    with translate_parser_errors():
        file = pyarrow.parquet.ParquetFile(stream, buffer_size=MEGABYTE, pre_buffer=False)
    with file:
        row_count = file.metadata.num_rows
        # The file's size says little about the size of a row, because of compression.
        total_bytes = _BYTES_PER_VALUE * _count_values(file.metadata)
        rows_per_batch = max(batch_bytes * row_count // max(total_bytes, 1), 1)
        for batch in file.iter_batches(rows_per_batch, use_threads=False):
            yield batch, row_count


def _count_values(metadata: pyarrow.parquet.FileMetaData) -> int:
    """Return the number of values in a file, counting each element of an array."""
    row_groups = map(metadata.row_group, range(metadata.num_row_groups))
    return sum(
        row_group.column(index).num_values
        for row_group in row_groups
        for index in range(row_group.num_columns)
    )


def write_parquet(tables: Iterable[Table], path: Path) -> None:
    """Write the rows of `tables`, at least one and all with the same columns, to `path`."""
    arrow_tables = map(to_arrow, tables)
    first = next(arrow_tables)
    # Measured values seldom repeat, and building a dictionary of them is slow.
    with pyarrow.parquet.ParquetWriter(path, first.schema, use_dictionary=False) as writer:
        writer.write_table(first)
        for arrow_table in arrow_tables:
            writer.write_table(arrow_table)


def from_arrow(data: pa.Table | pa.RecordBatch) -> Table:
    """Return `data` as an Astropy table, with its units and metadata, and with nulls masked."""
    meta, units = _parse_schema_metadata(data.schema)
    table = Table(meta=meta)
    names = data.schema.names
    for field in data.schema:
        name = field.name
        if name.endswith(_MASK_SUFFIX) and name.removesuffix(_MASK_SUFFIX) in names:
            continue
        if names.count(name) > 1:
            raise ValueError(f"the table has several columns named {name}")
        values, mask = _convert_column(data[name])
        if name + _MASK_SUFFIX in names:
            mask, _ = _convert_column(data[name + _MASK_SUFFIX])
        field_unit = (field.metadata or {}).get(b"unit", b"").decode()
        unit = units.get(name) or field_unit or None
        if mask is None:
            table.add_column(Column(values, name, unit=unit, copy=False), copy=False)
        else:
            table[name] = MaskedColumn(values, mask=mask, unit=unit)
    return table


def _parse_schema_metadata(schema: pa.Schema) -> tuple[dict[str, Any], dict[str, str | None]]:
    """Return the table's metadata, and the unit of each column that Astropy's header lists."""
    meta = {
        key.decode(): value.decode(errors="replace")
        for key, value in (schema.metadata or {}).items()
    }
    units = {}
    header_yaml = meta.pop(_ASTROPY_HEADER_KEY, None)
    if header_yaml:
        # The YAML document comes from the file, and may have any structure.
        with translate_parser_errors():
            header = get_header_from_yaml(header_yaml.split("\n"))
            meta.update(header.get("meta", {}))
            units = {spec["name"]: spec.get("unit") for spec in header.get("datatype", ())}
    meta.pop("__serialized_columns__", None)
    return meta, units


def _convert_column(column: pa.Array | pa.ChunkedArray) -> tuple[Array, Array | None]:
    """Return the values of `column`, and the mask of its nulls, or None if there are none."""
    if isinstance(column, pa.ChunkedArray):
        column = column.combine_chunks()
    if pa.types.is_dictionary(column.type):
        column = column.dictionary_decode()
    if hasattr(column, "value_lengths"):  # any of Arrow's list types
        return _convert_list_column(column), None

    mask = column.is_null().to_numpy(zero_copy_only=False) if column.null_count else None
    if "string" in str(column.type):
        return np.array(column.fill_null("").to_pylist(), str), mask
    if mask is not None and pa.types.is_integer(column.type):
        # Arrow would convert the column to float, and a long identifier would lose digits.
        column = column.fill_null(0)
    return column.to_numpy(zero_copy_only=False), mask


def _convert_list_column(column: pa.Array) -> Array:
    """Return a matrix if the lists in `column` have one length, or else an array of arrays."""
    lengths = column.value_lengths().fill_null(0).to_numpy()
    values = column.flatten().to_numpy(zero_copy_only=False)
    if len(lengths) and (lengths == lengths[0]).all():
        return values.reshape(len(lengths), lengths[0])
    rows = np.split(values, lengths.cumsum()[:-1])
    return np.fromiter(rows, object, len(lengths))


def to_arrow(table: Table) -> pa.Table:
    """Return `table` with nulls for masked values, and the metadata that Astropy's reader needs."""
    header_lines = get_yaml_from_table(Table(table[:0], masked=False))
    metadata = {_ASTROPY_HEADER_KEY: "\n".join(header_lines)}
    arrays = {}
    for name, column in table.columns.items():
        values = np.ascontiguousarray(column, column.dtype.newbyteorder("="))
        if values.ndim > 1:
            arrays[name] = pa.FixedSizeListArray.from_arrays(values.ravel(), values.shape[1])
        else:
            arrays[name] = pa.array(values, mask=np.ma.getmaskarray(column))
        if values.dtype.kind == "U":
            metadata[f"table::len::{name}"] = str(values.itemsize // _BYTES_PER_UNICODE_CHARACTER)
        elif values.dtype.kind == "S":
            metadata[f"table::len::{name}"] = str(values.itemsize)
    return pa.table(arrays, metadata=metadata)
