"""`TableFile`: lazy access to a file as bytes, lines, FITS HDUs or tables."""

import codecs
import io
import os
import tempfile
import warnings
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import cached_property, partial
from itertools import chain, islice
from pathlib import Path
from typing import IO, Self

from astropy.io import fits
from astropy.table import Table
from astropy.utils.exceptions import AstropyWarning
from isal import igzip

from .._utils.limits import (
    MAX_ECSV_LINE_BYTES,
    MAX_LINE_BYTES,
    MAX_UNPACKED_BYTES,
    MAX_WHOLE_BYTES,
    MEGABYTE,
)
from .._utils.optional_dependencies import require_extra
from .._utils.output_files import PathLike
from .._utils.validation import Array
from .astropy_formats import is_ipac, parse_ipac, read_votables
from .delimited import parse_delimited
from .ecsv import parse_ecsv
from .errors import FILE_ERRORS, RowErrorHandler, describe_damage, summarize_error
from .file_types import DELIMITED_FILE_TYPES, READABLE_FILE_TYPES, get_suffix
from .fits_hdus import TableHDU, check_hdus, map_bytes, open_hdus
from .fits_tables import read_fits_table
from .text_cells import Record, iter_lines, iter_records
from .text_layout import MAX_CARD_LINES, MAX_SAMPLED_LINES, detect_layout, is_card

type RowParser = Callable[[Sequence[Record], RowErrorHandler], Table]

_GZIP_MAGIC = b"\x1f\x8b"
_FILE_TYPE_BY_MAGIC = {b"SIMPLE ": "fits", b"# %ECSV": "ecsv"}
_MAGIC_LENGTH = 7

# A file up to this size is read in one call, and is not reopened for each property.
_MAX_PRELOADED_BYTES = MEGABYTE // 4
# A larger FITS file is memory-mapped, and larger decompressed content goes to a temporary file.
_MAX_IN_MEMORY_BYTES = 4 * MEGABYTE
# The detection of a text table's layout samples no more lines than fit in this size.
_MAX_SAMPLED_BYTES = 4 * MEGABYTE


@dataclass(frozen=True)
class FileChunk:
    """A part of a file, as functions that read it. It can be pickled for another process.

    A `TableFile` calls each function that is set, instead of reading that content from its path.
    The default chunk therefore stands for the whole file.
    """

    read_content: Callable[[], bytes] | None = None  # returns a complete file of the same type
    read_hdus: Callable[[], fits.HDUList] | None = None
    read_table: Callable[[RowErrorHandler], Table] | None = None
    first_row: int = 0  # the index of the chunk's first row in the whole table or image
    fraction_done: float = 1  # of the file, once this chunk has been read
    # The data release of the table's first rows, for a chunk with too few rows to determine it.
    data_release: str | None = None


class TableFile:
    """A file, or a chunk of one, that may be gzipped. Nothing is read until it is accessed.

    Access the content inside `with TableFile(path).open() as file:`, so that errors name the file.

    Parameters
    ----------
    path : str or path-like
        The location of the file.
    chunk : FileChunk, optional
        The part of the file to read. By default, all of it.
    max_bytes : int, optional
        The maximum size in bytes, after decompression, in place of the limits for the file type.

    Attributes
    ----------
    display_path : Path
        The name of the file in messages.
    row_errors : list of str, or None
        If this is set to a list, invalid rows are described in it and skipped. By default, an
        invalid row raises `ValueError`.
    quantities : frozenset of str
        The compact column names by which the header of a table in text is recognized.
    """

    def __init__(
        self, path: PathLike, chunk: FileChunk | None = None, max_bytes: int | None = None
    ) -> None:
        self.path = Path(path).expanduser()
        self.chunk = chunk or FileChunk()
        self.display_path = self.path
        self.row_errors: list[str] | None = None
        self.quantities: frozenset[str] = frozenset()
        self._max_bytes = max_bytes
        self._fits_bytes: Array | None = None

    @contextmanager
    def open(self) -> Iterator[Self]:
        """Yield this file, and close it afterwards.

        A `ValueError` in the block gets the file's name as a prefix, and an I/O error becomes a
        `ValueError` that calls the file damaged. Other exceptions are bugs, and propagate.
        """
        try:
            # Astropy also warns of harmless deviations. `check_hdus` detects actual damage.
            with warnings.catch_warnings(action="ignore", category=AstropyWarning):
                yield self
        except FileNotFoundError:
            raise FileNotFoundError(f"{self.display_path}: no such file") from None
        except ValueError as error:
            # Keep stellarnn's subclasses, which callers catch. The constructor of a library's
            # subclass may need other arguments than a message.
            is_stellarnn_error = type(error).__module__.startswith("stellarnn")
            error_class = type(error) if is_stellarnn_error else ValueError
            raise error_class(f"{self.display_path}: {summarize_error(error)}") from None
        except FILE_ERRORS as error:
            raise ValueError(f"{self.display_path}: {describe_damage(error)}") from None
        finally:
            self.close()

    def close(self) -> None:
        """Close the FITS file, if it is open, and drop every cached property.

        Cached values can refer back to this object, and would then stay in memory until the
        garbage collector runs.
        """
        if "hdus" in vars(self):
            self.hdus.close()
        self._fits_bytes = None
        for name in list(vars(self)):
            if isinstance(getattr(type(self), name, None), cached_property):
                delattr(self, name)

    def report_row_error(self, message: str) -> None:
        """Append `message` to `row_errors`, or raise it as a `ValueError` if that is None."""
        if self.row_errors is None:
            raise ValueError(message)
        self.row_errors.append(f"{self.display_path}: {message}")

    # Bytes

    @cached_property
    def _content(self) -> bytes | None:
        """The bytes of a chunk or of a small file, or None if they must be read from `path`."""
        if self.chunk.read_content:
            return self.chunk.read_content()
        size = self.path.stat().st_size
        if size == 0 and self.path.is_file():
            raise ValueError("the file is empty; fetch or save it again")
        if 0 < size <= _MAX_PRELOADED_BYTES:
            return self.path.read_bytes()
        return None

    @cached_property
    def size(self) -> int:
        """The size in bytes, before decompression."""
        if self.chunk.read_content:
            return len(self._content or b"")
        return self.path.stat().st_size

    @cached_property
    def is_gzipped(self) -> bool:
        """Whether the content is gzip. Browsers decompress downloads without renaming them."""
        with self.open_raw() as raw:
            return raw.read(len(_GZIP_MAGIC)) == _GZIP_MAGIC

    @cached_property
    def file_type(self) -> str:
        """The type that the suffix names. For text, the content decides: it is often ECSV."""
        if self.chunk.read_hdus:
            return "fits"
        file_type = READABLE_FILE_TYPES.get(get_suffix(self.path), "text")
        if file_type not in DELIMITED_FILE_TYPES or self.chunk.read_table:
            return file_type
        with self.open_raw() as raw, self.decompress(raw) as stream:
            start = stream.read(len(codecs.BOM_UTF8) + _MAGIC_LENGTH)
        magic = start.removeprefix(codecs.BOM_UTF8)[:_MAGIC_LENGTH]
        return _FILE_TYPE_BY_MAGIC.get(magic, file_type)

    def open_raw(self) -> IO[bytes]:
        """Return a new stream of the bytes as they are stored."""
        if self._content is None:
            return self.path.open("rb")
        return io.BytesIO(self._content)

    def decompress(self, raw: IO[bytes]) -> IO[bytes]:
        """Return a stream of the decompressed bytes of `raw`, which came from `open_raw`."""
        if self.is_gzipped:
            return igzip.open(raw)  # type: ignore[no-untyped-call]
        return raw

    def _open_seekable(self, max_bytes: int) -> IO[bytes]:
        """Return a seekable stream of the decompressed bytes, of at most `max_bytes`."""
        max_bytes = self._max_bytes or max_bytes
        if self.is_gzipped:
            with self.open_raw() as raw, self.decompress(raw) as stream:
                return _copy_to_seekable(stream, max_bytes)
        if self.size > max_bytes:
            raise ValueError(
                f"the file is larger than the limit of {max_bytes // MEGABYTE} MB "
                "for a file that is read whole"
            )
        return self.open_raw()

    # FITS

    def open_fits_stream(self) -> IO[bytes]:
        """Return a seekable stream of the decompressed bytes. Only gzipped FITS has a limit."""
        return self._open_seekable(MAX_UNPACKED_BYTES if self.is_gzipped else self.size)

    @property
    def is_plain_file(self) -> bool:
        """Whether `path` holds the uncompressed bytes, so that any process can seek in them."""
        return not self.is_gzipped and not self.chunk.read_content

    @cached_property
    def hdus(self) -> fits.HDUList:
        """The HDUs of a FITS file."""
        if self.chunk.read_hdus:
            return self.chunk.read_hdus()
        with self.open_fits_stream() as stream:
            # A memory map keeps a file descriptor open, so small files are not mapped.
            if self.is_plain_file and self.size > _MAX_IN_MEMORY_BYTES:
                self._fits_bytes = map_bytes(stream)
                hdus = open_hdus(self.path)
            else:
                buffer = io.BytesIO(stream.read())
                self._fits_bytes = map_bytes(buffer)
                hdus = open_hdus(buffer)
            try:
                check_hdus(hdus, stream)
            except BaseException:
                hdus.close()
                raise
        return hdus

    @cached_property
    def table_hdus(self) -> list[TableHDU]:
        """The HDUs that hold tables."""
        return [hdu for hdu in self.hdus if isinstance(hdu, fits.BinTableHDU | fits.TableHDU)]

    def read_table_hdu(self, hdu: TableHDU) -> Table:
        """Return the table in `hdu`, which must be one of `hdus`."""
        return read_fits_table(hdu, self._fits_bytes)

    # Text

    @property
    def max_line_length(self) -> int:
        """The limit on the length of a line. A line of ECSV may hold several whole spectra."""
        return MAX_ECSV_LINE_BYTES if self.file_type == "ecsv" else MAX_LINE_BYTES

    @cached_property
    def lines(self) -> list[Record]:
        """The number and the text of every line."""
        max_bytes = MAX_UNPACKED_BYTES if self.file_type == "ecsv" else MAX_WHOLE_BYTES
        stream = self._open_seekable(max_bytes)
        return list(iter_lines(stream, self.max_line_length))

    def build_row_parser(self, records: Iterator[Record]) -> tuple[RowParser, Iterator[Record]]:
        """Read the header from `records`, and return a parser of rows and the remaining records."""
        if self.file_type == "ecsv":
            return partial(parse_ecsv, _take_ecsv_header(records)), records
        sample = _take_layout_sample(records)
        layout = detect_layout([text for _, text in sample], self.quantities)
        return partial(parse_delimited, layout), chain(sample[layout.data_start :], records)

    # Tables

    @cached_property
    def tables(self) -> list[Table]:
        """Every table of a file that is not FITS, or the table that the chunk provides."""
        if self.chunk.read_table:
            return [self.chunk.read_table(self.report_row_error)]
        if self.file_type == "parquet":
            require_extra("parquet")
            from .arrow import read_parquet

            with self.open_raw() as raw:
                return [read_parquet(raw)]
        if self.file_type == "votable":
            with self._open_seekable(MAX_WHOLE_BYTES) as stream:
                return read_votables(stream)
        if self.file_type == "ipac":
            texts = [text for _, text in self.lines]
            if is_ipac(texts):
                return [parse_ipac(texts)]
        parse_rows, records = self.build_row_parser(iter_records(iter(self.lines)))
        return [parse_rows(list(records), self.report_row_error)]

    @cached_property
    def table(self) -> Table:
        """The first table in a file of any type, or an empty table if there is none."""
        if self.file_type == "fits" and not self.chunk.read_table:
            return self.read_table_hdu(self.table_hdus[0]) if self.table_hdus else Table()
        return self.tables[0] if self.tables else Table()


def _copy_to_seekable(stream: IO[bytes], max_bytes: int) -> IO[bytes]:
    """Return a read-only copy of the decompressing `stream`, in memory or in a temporary file.

    Reading `stream` to its end also verifies its checksum.
    """
    block = stream.read(_MAX_IN_MEMORY_BYTES)
    if len(block) < min(_MAX_IN_MEMORY_BYTES, max_bytes):
        return io.BytesIO(block)
    with tempfile.TemporaryFile() as copy:
        while block:
            copy.write(block)
            if copy.tell() > max_bytes:
                raise ValueError(
                    f"the file unpacks to more than {max_bytes // MEGABYTE} MB; gunzip it first"
                )
            block = stream.read(_MAX_IN_MEMORY_BYTES)
        copy.seek(0)
        # Astropy would open a writable stream in update mode. The duplicate keeps the file alive.
        return os.fdopen(os.dup(copy.fileno()), "rb")


def _take_ecsv_header(records: Iterator[Record]) -> list[str]:
    """Consume and return the comment lines of `records` and the line of column names."""
    header = []
    for _, text in records:
        if not text.strip():
            continue
        header.append(text)
        if not text.startswith("#"):
            break
    return header


def _take_layout_sample(records: Iterator[Record]) -> list[Record]:
    """Consume and return the first of `records`: at least a header and two rows, however long."""
    sample = []
    size = 0
    card_count = 0
    for line_number, text in islice(records, MAX_CARD_LINES + MAX_SAMPLED_LINES):
        sample.append((line_number, text))
        size += len(text)
        card_count += is_card(text)
        is_too_large = size > _MAX_SAMPLED_BYTES and len(sample) > 2
        if is_too_large or len(sample) == card_count + MAX_SAMPLED_LINES:
            break
    return sample
