"""Splitting of any input file into chunks of spectra, so that memory use is bounded."""

import lzma
import zipfile
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import NoReturn

from .._utils.limits import MAX_WHOLE_BYTES, MEGABYTE
from ..tables.chunks import iter_table_chunks, should_split
from ..tables.errors import FILE_ERRORS, describe_damage
from ..tables.file_types import get_suffix
from ..tables.table_file import FileChunk
from .discovery import InputFile, get_skip_reason
from .fits_chunks import iter_fits_chunks
from .options import ReadOptions
from .spectrum_file import SpectrumFile
from .table_chunks import align_chunks_to_stars

_READ_ERRORS: tuple[type[Exception], ...] = (ValueError, *FILE_ERRORS)
_ZIP_MEMBER_ERRORS: tuple[type[Exception], ...] = (*FILE_ERRORS, lzma.LZMAError)


@dataclass(frozen=True)
class Chunk:
    """Some or all of the spectra in a file. Any process that can open `path` can read them."""

    display_path: Path  # as the user gave it
    path: Path  # absolute, because a worker may have another working directory
    in_directory: bool  # if so, a file without spectra is skipped and is not an error
    options: ReadOptions
    file_chunk: FileChunk = field(default_factory=FileChunk)
    skip_reason: str = ""  # empty if the file is to be read
    is_small_file: bool = True  # False for a part of a file that was split
    # False for a part of a gzip stream, whose checksum is verified only after its last part.
    is_verified: bool = True

    def make_file(self) -> SpectrumFile:
        """Return a new, unopened file whose content is this chunk."""
        return SpectrumFile(self.path, self.options, self.display_path, self.file_chunk)


def make_whole_file_chunk(file: InputFile, options: ReadOptions) -> Chunk:
    """Return the chunk that represents all of `file`."""
    path = Path(file.path)
    return Chunk(
        display_path=path,
        path=path.absolute(),
        in_directory=file.in_directory,
        options=options,
        skip_reason=file.skip_reason,
    )


def iter_chunks(whole_file: Chunk, split_binary: bool = True) -> Iterator[Chunk]:
    """Yield the chunks of `whole_file`, or of each of its members if it is a zip file.

    Without `split_binary`, FITS and Parquet files are not split. That is faster for a caller that
    keeps all spectra in memory anyway.
    """
    for member in iter_members(whole_file):
        if not member.skip_reason and _is_large(member, split_binary):
            yield from _split_large_file(member)
        else:
            yield member


def iter_members(whole_file: Chunk) -> Iterator[Chunk]:
    """Yield each member of `whole_file` if it is a zip file, and otherwise the file itself."""
    if not whole_file.skip_reason and get_suffix(whole_file.path) == ".zip":
        yield from _iter_zip_members(whole_file)
    else:
        yield whole_file


def _is_large(whole_file: Chunk, split_binary: bool) -> bool:
    try:
        return should_split(whole_file.make_file(), split_binary)
    except _READ_ERRORS:
        return False  # reading the file will report the error


def _split_large_file(whole_file: Chunk) -> Iterator[Chunk]:
    """Yield the parts of `whole_file`, or the file itself if its layout cannot be split."""
    with whole_file.make_file().open() as file:
        # Gzipped FITS is decompressed completely before it is split.
        is_verified = not file.is_gzipped or file.file_type == "fits"
    file_chunks = _iter_file_chunks(whole_file)
    is_split = False
    while True:
        # This context adds the file's name to errors. It also changes the global warning filters,
        # so it must not stay open across the yield.
        with whole_file.make_file().open():
            file_chunk = next(file_chunks, None)
        if file_chunk is None:
            break
        is_split = True
        yield replace(
            whole_file, file_chunk=file_chunk, is_small_file=False, is_verified=is_verified
        )
    if not is_split:
        yield whole_file


def _iter_file_chunks(whole_file: Chunk) -> Iterator[FileChunk]:
    """Yield parts of `whole_file` that hold complete spectra, or nothing if it cannot be split."""

    def preview_chunk(file_chunk: FileChunk) -> SpectrumFile:
        preview = replace(whole_file, file_chunk=file_chunk).make_file()
        preview.row_errors = []
        return preview

    file = whole_file.make_file()
    if file.file_type == "fits":
        yield from iter_fits_chunks(file, preview_chunk)
    else:
        yield from align_chunks_to_stars(iter_table_chunks(file), preview_chunk)


def _iter_zip_members(archive: Chunk) -> Iterator[Chunk]:
    """Yield a chunk, which carries the content, for each file in the zip file `archive`."""
    with archive.make_file().open():
        zip_file = zipfile.ZipFile(archive.path)
    with zip_file:
        members = [member for member in zip_file.infolist() if not member.is_dir()]
        names = {Path(member.filename).name for member in members}
        for number, member in enumerate(members, 1):
            member_path = Path(member.filename.lstrip("/"))
            skip_reason = get_skip_reason(member_path.name, any_suffix=False, sibling_names=names)
            if not skip_reason and get_suffix(member_path) == ".zip":
                skip_reason = "a zip file inside a zip file is not read"
            read_content = None if skip_reason else _extract_member(zip_file, member)
            yield Chunk(
                display_path=archive.display_path / member_path,
                path=archive.path / member_path,
                in_directory=True,
                options=archive.options,
                file_chunk=FileChunk(read_content, fraction_done=number / len(members)),
                skip_reason=skip_reason,
            )


def _extract_member(zip_file: zipfile.ZipFile, member: zipfile.ZipInfo) -> Callable[[], bytes]:
    """Read `member`, and return a picklable function that returns its bytes.

    An error is deferred until that function is called, so that the other members are still read.
    """
    if member.file_size > MAX_WHOLE_BYTES:
        message = f"the file is larger than {MAX_WHOLE_BYTES // MEGABYTE} MB; unzip it first"
        return partial(_raise_value_error, message)
    try:
        return partial(bytes, zip_file.read(member))
    except (ValueError, RuntimeError) as error:  # such as an encrypted member
        return partial(_raise_value_error, str(error))
    except _ZIP_MEMBER_ERRORS as error:
        return partial(_raise_value_error, describe_damage(error))


def _raise_value_error(message: str) -> NoReturn:
    raise ValueError(message)
