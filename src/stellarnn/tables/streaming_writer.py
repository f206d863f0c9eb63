"""Writing of a stream of tables to one file, in bounded memory."""

import pickle
import shutil
import tempfile
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO

from astropy.io import fits
from astropy.table import Table

from .._utils.output_files import PathLike
from .concatenate import concatenate_tables, group_tables
from .fits_hdus import count_padding_bytes
from .writer import check_table_name, encode_text_columns, open_table_output, write_table_as

_ROWS_PER_WRITE = 50_000


def write_tables(tables: Iterable[Table], path: PathLike, overwrite: bool) -> None:
    """Write the rows of all `tables` to `path`, atomically, as `concatenate_tables` joins them.

    The columns and their widths are known only after the last table, so a first pass spools the
    tables to a temporary file, and a second pass converts and writes them.
    """
    file_type = check_table_name(path)
    with (
        open_table_output(path, overwrite) as temporary_path,
        tempfile.TemporaryFile(dir=temporary_path.parent) as spool,
    ):
        template = _spool_tables(tables, spool, file_type)
        batches = (concatenate_tables([template, table]) for table in _iter_spooled_tables(spool))
        if file_type in ("votable", "ipac"):  # these formats cannot be appended to
            write_table_as(file_type, concatenate_tables(list(batches)), temporary_path)
        elif file_type == "parquet":
            from .arrow import write_parquet

            write_parquet(batches, temporary_path)
        elif file_type == "fits":
            _write_fits_batches(batches, temporary_path)
        else:
            _write_text_batches(file_type, batches, temporary_path)


def _spool_tables(tables: Iterable[Table], spool: IO[bytes], file_type: str) -> Table:
    """Pickle `tables` to `spool` in batches, and return an empty table with all their columns.

    Concatenating that template with a batch gives the batch the common columns and dtypes.
    """
    empty_tables = {}
    for group in group_tables(tables, _ROWS_PER_WRITE):
        batch = Table(concatenate_tables(group), copy=False)
        if file_type == "fits":
            encode_text_columns(batch)  # the width of a column is that of its bytes
        schema = tuple((name, type(column), column.dtype) for name, column in batch.columns.items())
        if schema not in empty_tables:
            empty_tables[schema] = batch[:0].copy()
        pickle.dump(batch, spool, protocol=pickle.HIGHEST_PROTOCOL)
    return concatenate_tables(list(empty_tables.values()))


def _iter_spooled_tables(spool: IO[bytes]) -> Iterator[Table]:
    """Yield the tables that `_spool_tables` has written to `spool`."""
    end = spool.tell()
    spool.seek(0)
    while spool.tell() < end:
        yield pickle.load(spool)  # safe: this process wrote the file, which has no name


def _iter_batch_files(file_type: str, batches: Iterable[Table], path: Path) -> Iterator[Path]:
    """Write each of `batches` to a scratch file beside `path`, and yield that file's path.

    Astropy cannot append to a file, but this way it still does all the formatting.
    """
    batch_path = path.with_name(f"batch-{path.name}")
    for batch in batches:
        write_table_as(file_type, batch, batch_path)
        yield batch_path
        batch_path.unlink()


def _write_text_batches(file_type: str, batches: Iterable[Table], path: Path) -> None:
    """Write `batches` to `path` as text, with the header of only the first."""
    with path.open("wb") as output:
        for index, batch_path in enumerate(_iter_batch_files(file_type, batches, path)):
            with batch_path.open("rb") as batch_file:
                if index > 0:
                    _skip_text_header(batch_file)
                shutil.copyfileobj(batch_file, output)


def _skip_text_header(file: IO[bytes]) -> None:
    """Advance `file` past its leading comments and the line of column names."""
    line = file.readline()
    while line.startswith(b"#"):
        line = file.readline()


def _write_fits_batches(batches: Iterable[Table], path: Path) -> None:
    """Write the headers of the first of `batches` and the rows of all, then update NAXIS2."""
    header = None
    header_offset = 0
    with path.open("wb") as output:
        for batch_path in _iter_batch_files("fits", batches, path):
            content = memoryview(batch_path.read_bytes())
            with fits.open(batch_path) as hdus:
                hdu = hdus[1]
                location = hdu.fileinfo()
                data_offset = location["datLoc"]
                if header is None:
                    header = hdu.header
                    header_offset = location["hdrLoc"]
                    output.write(content[:data_offset])
                else:
                    header["NAXIS2"] += hdu.header["NAXIS2"]
                output.write(content[data_offset : data_offset + hdu.size])
        assert header is not None
        output.write(bytes(count_padding_bytes(output.tell())))
        output.seek(header_offset)
        output.write(header.tostring().encode())
