"""The size of a chunk, and the splitting of text and Parquet tables into chunks of rows."""

from collections.abc import Iterator
from functools import partial
from typing import TYPE_CHECKING

from astropy.table import Table

from .._utils.limits import MEGABYTE
from .._utils.optional_dependencies import require_extra
from .array_cells import has_arrays
from .errors import RowErrorHandler
from .file_types import DELIMITED_FILE_TYPES
from .table_file import FileChunk, TableFile
from .text_cells import Record, iter_lines, iter_records

if TYPE_CHECKING:
    import pyarrow as pa

# The size of the binary values in one chunk.
CHUNK_BYTES = 16 * MEGABYTE

# Decoding these formats takes several times the memory of the input, so their chunks are smaller.
TEXT_CHUNK_DIVISOR = 4
_PARQUET_CHUNK_DIVISOR = 3

_TYPICAL_COMPRESSION_RATIO = 8  # of gzip and Parquet
_OVERHEAD_BYTES_PER_CELL = 40  # of a Python string, in addition to its characters
_MAX_SCANNED_LENGTH = 100_000  # of the row in which the cells are counted


def should_split(file: TableFile, split_binary: bool) -> bool:
    """Return whether `file` is likely to exceed one chunk.

    Without `split_binary`, FITS and Parquet files are never split.
    """
    # This bound holds for any file type, and so avoids opening a small file.
    if file.size * TEXT_CHUNK_DIVISOR * _TYPICAL_COMPRESSION_RATIO <= CHUNK_BYTES:
        return False
    if file.file_type in ("fits", "parquet") and not split_binary:
        return False
    required_bytes = file.size
    if file.is_gzipped or file.file_type == "parquet":
        required_bytes *= _TYPICAL_COMPRESSION_RATIO
    if file.file_type != "fits":
        required_bytes *= TEXT_CHUNK_DIVISOR
    return required_bytes > CHUNK_BYTES


def iter_table_chunks(file: TableFile) -> Iterator[FileChunk]:
    """Yield the rows of `file` in chunks, or nothing unless it is Parquet, ECSV or delimited."""
    if file.file_type == "parquet":
        yield from _iter_parquet_chunks(file)
    elif file.file_type in (*DELIMITED_FILE_TYPES, "ecsv"):
        yield from _iter_text_chunks(file)


def _iter_parquet_chunks(file: TableFile) -> Iterator[FileChunk]:
    require_extra("parquet")
    from .arrow import iter_parquet_batches

    first_row = 0
    with file.open_raw() as raw:
        for batch, row_count in iter_parquet_batches(raw, CHUNK_BYTES // _PARQUET_CHUNK_DIVISOR):
            next_row = first_row + len(batch)
            yield FileChunk(
                read_table=partial(_convert_batch, batch),
                first_row=first_row,
                fraction_done=next_row / row_count,
            )
            first_row = next_row


def _convert_batch(batch: pa.RecordBatch, on_row_error: RowErrorHandler) -> Table:
    """Return `batch` as a table. Parquet has no invalid rows, so `on_row_error` is not used."""
    from .arrow import from_arrow

    return from_arrow(batch)


def _iter_text_chunks(file: TableFile) -> Iterator[FileChunk]:
    """Yield chunks that carry their records unparsed, so that workers can parse in parallel."""
    with file.open_raw() as raw:
        lines = iter_lines(file.decompress(raw), file.max_line_length)
        parse_rows, records = file.build_row_parser(iter_records(lines))
        rows: list[Record] = []
        chunk_size = 0  # the estimated memory of `rows` once parsed, as a length of text
        row_overhead = None
        has_array_cells = False
        for record in records:
            if chunk_size > CHUNK_BYTES // TEXT_CHUNK_DIVISOR:
                # The stream closes once the lookahead has reached its end.
                fraction_done = 1 if raw.closed else raw.tell() / file.size
                yield FileChunk(read_table=partial(parse_rows, rows), fraction_done=fraction_done)
                rows = []
                chunk_size = 0
            rows.append(record)
            _, text = record
            if row_overhead is None:
                row_overhead = _estimate_row_overhead(text)
                has_array_cells = has_arrays(text)
            # The numbers in an array need no Python object each, so such rows are cheaper.
            chunk_size += len(text) // 2 if has_array_cells else len(text) + row_overhead
        yield FileChunk(read_table=partial(parse_rows, rows))


def _estimate_row_overhead(text: str) -> int:
    """Return the memory that the cell objects of the row `text` take, as a length of text."""
    sample = text[:_MAX_SCANNED_LENGTH]
    cell_count = 1 + sum(sample.count(separator) for separator in ",;\t ")
    return cell_count * _OVERHEAD_BYTES_PER_CELL // TEXT_CHUNK_DIVISOR
