"""Reading of parts of a large FITS file, in bounded memory.

A chunk is a path, some HDUs and a range of rows. Astropy's `section` reads the rows of an image.
Two things are done at the level of bytes, because Astropy's memory use grows with the file:

- The rows of a table. Slicing `hdu.data` converts every scaled or variable-length column in full,
  and releasing the sliced table copies every column: 870 MB at peak for a table of 410 MB.
- Files with thousands of extensions. An `HDUList` keeps every header up to the one requested:
  250 MB for 20,000 of them.
"""

import os
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path
from typing import IO, NamedTuple

import numpy as np
from astropy.io import fits
from astropy.table import Table

from .._utils.validation import Array
from . import chunks
from .errors import RowErrorHandler, translate_parser_errors
from .fits_hdus import ImageHDU, TableHDU, check_file_end, count_padding_bytes, map_bytes
from .fits_tables import read_fits_table, read_plain_table
from .table_file import FileChunk

# The rows to read from each HDU, keyed by its index. None selects all its data.
type HduSelection = Mapping[int, range | None]

# An HDU that has been read, in a form that can be pickled for another process.
type _HduFactory = Callable[[], ImageHDU | TableHDU]

_MAX_ELEMENT_BYTES = 16  # of a variable-length array: a complex number in double precision


class HduInfo(NamedTuple):
    """The header and the location of an HDU whose data have not been read."""

    hdu_index: int
    header: fits.Header
    byte_range: slice  # of the header, the data and their padding
    data_size: int  # in bytes
    row_count: int  # 0 unless the HDU is a binary table or an uncompressed 2-D image

    @property
    def name(self) -> str:
        return str(self.header.get("EXTNAME", ""))

    @property
    def is_table(self) -> bool:
        return "TFIELDS" in self.header


def iter_row_ranges(row_count: int, total_bytes: int) -> Iterator[range]:
    """Split `row_count` rows, which take `total_bytes` together, into ranges of one chunk each."""
    step = max(chunks.CHUNK_BYTES * row_count // max(total_bytes, 1), 1)
    for start in range(0, row_count, step):
        yield range(start, min(start + step, row_count))


@dataclass(frozen=True)
class FitsChunker:
    """Lists the HDUs of the uncompressed FITS file `stream`, and makes chunks of them.

    `path` is where any process can open the same bytes, so that a chunk reads its data only when
    it is used. It is None for a gzipped file or a member of a zip file, whose chunks must carry
    their data.
    """

    stream: IO[bytes]
    path: Path | None

    @property
    def size(self) -> int:
        return self.stream.seek(0, os.SEEK_END)

    def iter_hdus(self) -> Iterator[HduInfo]:
        """Yield each HDU, one header at a time, and raise `EOFError` if the file is truncated."""
        file_size = self.size
        hdu_index = 0
        header_offset = 0
        data_end = 0
        while header_offset < file_size:
            self.stream.seek(header_offset)
            try:
                with translate_parser_errors():
                    header = fits.Header.fromfile(self.stream)
            except EOFError, OSError, ValueError:
                break  # `check_file_end` distinguishes truncation from harmless trailing bytes
            with translate_parser_errors():
                data_size = max(int(header.data_size), 0)
            data_end = self.stream.tell() + data_size
            if data_end > file_size:
                break
            byte_range = slice(header_offset, data_end + count_padding_bytes(data_end))
            yield HduInfo(hdu_index, header, byte_range, data_size, _count_rows(header))
            hdu_index += 1
            header_offset = byte_range.stop
        check_file_end(self.stream, data_end)

    def select_hdus(self, hdus: Iterable[HduInfo], fraction_done: float) -> FileChunk:
        """Return a chunk of whole `hdus`, of which the first must be the primary HDU."""
        byte_ranges = [hdu.byte_range for hdu in hdus]
        read_content = self._defer_read(partial(_read_byte_ranges, byte_ranges=byte_ranges))
        return FileChunk(read_content=read_content, fraction_done=fraction_done)

    def select_rows(
        self, selection: HduSelection, first_row: int = 0, fraction_done: float = 1
    ) -> FileChunk:
        """Return a chunk of the rows in `selection`, which must include the primary HDU."""
        read_factories = self._defer_read(partial(_read_selection, selection=selection))
        read_hdus = partial(_build_hdu_list, read_factories)
        return FileChunk(read_hdus=read_hdus, first_row=first_row, fraction_done=fraction_done)

    def select_table_rows(self, shared: HduSelection, table: HduInfo, rows: range) -> FileChunk:
        """Return a chunk of the `shared` HDUs whose only table is `rows` of `table`."""
        fraction_done = rows.stop / table.row_count
        if self.path is None:
            return self.select_rows({**shared, table.hdu_index: rows}, rows.start, fraction_done)
        # The HDU list gets only the table's header, so that the rows need not be copied into it.
        chunk = self.select_rows({**shared, table.hdu_index: range(0)}, rows.start, fraction_done)
        return replace(chunk, read_table=partial(_map_table_rows, self.path, table.hdu_index, rows))

    def _defer_read[Result](self, read: Callable[[IO[bytes]], Result]) -> Callable[[], Result]:
        """Return a picklable function that gives the result of `read` for this file."""
        if self.path is None:
            return partial(_return_unchanged, read(self.stream))
        return partial(_read_from_path, read, self.path)


def _return_unchanged[Result](result: Result) -> Result:
    return result


def _read_from_path[Result](read: Callable[[IO[bytes]], Result], path: Path) -> Result:
    with path.open("rb") as stream:
        return read(stream)


def _count_rows(header: fits.Header) -> int:
    """Return the number of rows into which the HDU with `header` can be split, or 0."""
    if header.get("NAXIS") != 2 or header.get("XTENSION") == "TABLE" or header.get("ZIMAGE"):
        return 0
    return header["NAXIS2"]


def _read_byte_ranges(stream: IO[bytes], byte_ranges: list[slice]) -> bytes:
    file_bytes = map_bytes(stream).data
    return b"".join(file_bytes[byte_range] for byte_range in byte_ranges)


def _build_hdu_list(read_factories: Callable[[], list[_HduFactory]]) -> fits.HDUList:
    factories = read_factories()
    with translate_parser_errors():
        return fits.HDUList([build_hdu() for build_hdu in factories])


def _read_selection(stream: IO[bytes], selection: HduSelection) -> list[_HduFactory]:
    """Read the selected rows of each HDU in `selection` from `stream`."""
    stream.seek(0)
    with translate_parser_errors():
        # This list is not closed, because that would close the caller's stream.
        all_hdus = fits.open(stream, memmap=False)
        hdus = {index: all_hdus[index] for index in sorted(selection)}
    factories = []
    for index, hdu in hdus.items():
        rows = selection[index]
        if isinstance(hdu, fits.BinTableHDU | fits.TableHDU):
            factories.append(_read_table_rows(hdu, rows, map_bytes(stream)))
        else:
            factories.append(_read_image_rows(hdu, rows))
    return factories


def _read_image_rows(hdu: ImageHDU, rows: range | None) -> _HduFactory:
    """Read `rows` of the image `hdu`, or all its data if `rows` is None."""
    with translate_parser_errors():
        data = hdu.data if rows is None else hdu.section[rows.start : rows.stop]
    hdu_class = fits.PrimaryHDU if isinstance(hdu, fits.PrimaryHDU) else fits.ImageHDU
    return partial(hdu_class, data, hdu.header)


def _map_table_rows(
    path: Path, hdu_index: int, rows: range, on_row_error: RowErrorHandler
) -> Table:
    """Return `rows` of a binary table, memory-mapped if they need no conversion.

    FITS has no invalid rows, so `on_row_error` is not used.
    """
    with path.open("rb") as stream:
        with translate_parser_errors():
            hdu = fits.open(stream, memmap=False)[hdu_index]
        file_bytes = map_bytes(stream)
    table = read_plain_table(hdu, file_bytes, slice(rows.start, rows.stop))
    if table is not None:
        return table
    build_hdu = _read_table_rows(hdu, rows, file_bytes)
    return read_fits_table(build_hdu())


def _read_table_rows(hdu: TableHDU, rows: range | None, file_bytes: Array) -> _HduFactory:
    """Read `rows` of the table `hdu` from `file_bytes`, or all its data if `rows` is None."""
    data_offset = hdu.fileinfo()["datLoc"]
    data = file_bytes[data_offset : data_offset + hdu.size]
    header = hdu.header.copy()
    heap = b""
    if rows is not None:
        row_size = header["NAXIS1"]
        heap_offset = header.pop("THEAP", row_size * header["NAXIS2"])
        header["NAXIS2"] = len(rows)
        full_heap = data[heap_offset:]
        data = data[row_size * rows.start : row_size * rows.stop]
        if header.get("PCOUNT"):
            data = data.copy()
            heap = _extract_heap(hdu, data, full_heap)
            header["PCOUNT"] = len(heap)
    padding = bytes(count_padding_bytes(len(data) + len(heap)))
    content = b"".join([header.tostring().encode(), data.data, heap, padding])
    return partial(type(hdu).fromstring, content, uint=True, character_as_bytes=True)


def _extract_heap(hdu: fits.BinTableHDU, row_bytes: Array, full_heap: Array) -> bytes:
    """Return the part of `full_heap` that `row_bytes` refer to, and update their offsets in place.

    A cell of a variable-length column holds the length of its array and the array's heap offset.
    """
    with translate_parser_errors():
        columns = hdu.columns
        records = np.frombuffer(row_bytes, columns.dtype.newbyteorder(">"))
    heap = b""
    for column in columns:
        if not column.format.p_format:
            continue
        lengths, offsets = records[column.name].T
        has_elements = lengths > 0
        if not has_elements.any():
            continue
        start = int(offsets[has_elements].min())
        stop = int((offsets + _MAX_ELEMENT_BYTES * lengths.astype(np.int64)).max())
        offsets[:] = np.where(has_elements, offsets - start + len(heap), 0)
        heap += full_heap[start:stop].tobytes()
    return heap
