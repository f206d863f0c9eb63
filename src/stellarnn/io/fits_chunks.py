"""The choice of chunks for a large FITS file, such that no spectrum is divided.

Three layouts can be split: many extensions, tables, and images with one star per row.
"""

import re
from collections.abc import Iterable, Iterator
from contextlib import closing
from functools import partial
from itertools import chain, islice

from ..tables import chunks
from ..tables.fits_chunks import FitsChunker, HduInfo, iter_row_ranges
from ..tables.fits_hdus import has_quoted_scaling
from ..tables.table_file import FileChunk, TableFile
from .column_roles import is_flux_extension
from .formats.wcs_axes import find_spectral_axis
from .registry import identify_format
from .table_chunks import ChunkPreviewer, align_chunks_to_stars

# A file with at least this many HDUs is split between HDUs, and not between rows.
_MANY_HDUS = 60
_TARGET_HDUS_PER_CHUNK = 300
_MAX_HDUS_PER_CHUNK = 2 * _TARGET_HDUS_PER_CHUNK  # even if all are of one object

# An extension continues an object if it has the OBJECT of one of this many preceding extensions.
_OBJECT_LOOKBACK = 4
# The names of extensions that hold other exposures of the preceding object.
_EXPOSURE_EXTENSION = re.compile("COMBINED1D|DITH")

# An image that accompanies a table is added to each of its chunks, up to this size in chunks.
_MAX_SHARED_IMAGE_CHUNKS = 4
# The format of an image is identified from at most this many rows.
_MAX_PREVIEW_ROWS = 10


def iter_fits_chunks(file: TableFile, preview_chunk: ChunkPreviewer) -> Iterator[FileChunk]:
    """Yield the chunks of the FITS `file`, or nothing if it must be read whole."""
    with file.open_fits_stream() as stream:
        chunker = FitsChunker(stream, path=file.path.absolute() if file.is_plain_file else None)
        remaining_hdus = chunker.iter_hdus()
        hdus = list(islice(remaining_hdus, _MANY_HDUS))
        if len(hdus) == _MANY_HDUS:
            primary, *extensions = hdus
            yield from _split_extensions(chunker, primary, chain(extensions, remaining_hdus))
            return

        splittable_hdus = [hdu for hdu in hdus if hdu.row_count]
        if not splittable_hdus or any(has_quoted_scaling(hdu.header) for hdu in hdus):
            return
        largest = max(splittable_hdus, key=lambda hdu: hdu.data_size)
        if all(hdu.is_table for hdu in splittable_hdus):
            yield from _split_tables(chunker, hdus, largest, preview_chunk)
        else:
            yield from _split_images(chunker, hdus, largest.row_count, preview_chunk)


def _split_extensions(
    chunker: FitsChunker, primary: HduInfo, extensions: Iterable[HduInfo]
) -> Iterator[FileChunk]:
    """Yield groups of `extensions`, each preceded by the `primary` HDU."""
    for group in _group_extensions(extensions):
        fraction_done = min(group[-1].byte_range.stop / chunker.size, 1)
        yield chunker.select_hdus([primary, *group], fraction_done)


def _group_extensions(extensions: Iterable[HduInfo]) -> Iterator[list[HduInfo]]:
    """Yield `extensions` in groups of about one chunk, which end only between objects."""
    group: list[HduInfo] = []
    group_bytes = 0
    for extension in extensions:
        is_full = len(group) >= _TARGET_HDUS_PER_CHUNK or group_bytes > chunks.CHUNK_BYTES
        if is_full and _can_start_group(extension, group):
            yield group
            group = []
            group_bytes = 0
        group.append(extension)
        group_bytes += extension.data_size
    yield group


def _can_start_group(extension: HduInfo, previous_group: list[HduInfo]) -> bool:
    """Return whether `extension` is neither an error, a mask nor an arm of the previous object."""
    if not is_flux_extension(extension.name) or _EXPOSURE_EXTENSION.search(extension.name):
        return False
    if len(previous_group) >= _MAX_HDUS_PER_CHUNK:
        return True
    object_name = extension.header.get("OBJECT")
    recent_names = [hdu.header.get("OBJECT") for hdu in previous_group[-_OBJECT_LOOKBACK:]]
    return not object_name or object_name not in recent_names


def _split_tables(
    chunker: FitsChunker, hdus: list[HduInfo], largest: HduInfo, preview_chunk: ChunkPreviewer
) -> Iterator[FileChunk]:
    """Yield row ranges of each table with the columns of `largest`, with the small images."""
    column_names = _get_column_names(largest)
    first, *others = [
        hdu for hdu in hdus if hdu.row_count and _get_column_names(hdu) == column_names
    ]
    tables = [first, *(hdu for hdu in others if is_flux_extension(hdu.name))]
    if sum(table.data_size for table in tables) <= chunks.CHUNK_BYTES:
        return
    max_image_bytes = _MAX_SHARED_IMAGE_CHUNKS * chunks.CHUNK_BYTES
    # This selection, and so every chunk, includes all rows of each small image.
    images = {
        hdu.hdu_index: None for hdu in hdus if not hdu.is_table and hdu.data_size < max_image_bytes
    }
    if 0 not in images:  # every chunk needs the primary HDU
        return

    for table in tables:
        row_ranges = iter_row_ranges(table.row_count, table.data_size)
        row_chunks = map(partial(chunker.select_table_rows, images, table), row_ranges)
        star_chunks = align_chunks_to_stars(row_chunks, preview_chunk)
        first_chunk = next(star_chunks, None)
        if first_chunk is None:  # the table cannot be split, so it is one chunk
            first_chunk = chunker.select_rows({**images, table.hdu_index: None})
        yield first_chunk
        yield from star_chunks


def _get_column_names(table: HduInfo) -> list[str]:
    return list(table.header["TTYPE*"].values())


def _split_images(
    chunker: FitsChunker, hdus: list[HduInfo], star_count: int, preview_chunk: ChunkPreviewer
) -> Iterator[FileChunk]:
    """Yield the same row ranges of every HDU with `star_count` rows. Cubes are omitted."""
    hdus = [hdu for hdu in hdus if hdu.header.get("NAXIS", 0) < 3]
    if hdus[0].hdu_index != 0:  # every chunk needs the primary HDU
        return
    for hdu in hdus:
        has_spectra_in_rows = find_spectral_axis(hdu.header, axis_count=2) == 1
        is_splittable_image = has_spectra_in_rows and hdu.row_count in (0, star_count)
        if not hdu.is_table and not is_splittable_image:
            return

    shared = {hdu.hdu_index: None for hdu in hdus if hdu.row_count == 0}
    per_star_hdus = [hdu for hdu in hdus if hdu.row_count == star_count]
    total_bytes = sum(hdu.data_size for hdu in per_star_hdus)

    def select_star_rows(rows: range) -> FileChunk:
        selection = {**shared, **{hdu.hdu_index: rows for hdu in per_star_hdus}}
        return chunker.select_rows(selection, rows.start, fraction_done=rows.stop / star_count)

    preview_rows = range(min(star_count, _MAX_PREVIEW_ROWS))
    with closing(preview_chunk(select_star_rows(preview_rows))) as preview:
        # In other formats, the rows are the flux, the error and the mask of one star.
        if not identify_format(preview).has_star_rows:
            return
    yield from map(select_star_rows, iter_row_ranges(star_count, total_bytes))
