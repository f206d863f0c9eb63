"""`Format`, the interface between a file format and the registry."""

from collections.abc import Callable, Collection
from typing import NamedTuple

from ...spectra.container import Spectra
from ...tables.file_types import FILE_TYPES
from ..spectrum_file import SpectrumFile

TABLE_FILE_TYPES = frozenset(FILE_TYPES.values())


class Format(NamedTuple):
    """A file format: how to recognise it and how to load it."""

    # The value of `format=` and `--format`.
    name: str
    # What `identify` looks for, for error messages.
    requirement: str
    # Returns whether an open file has this format. It is called only for `file_types`.
    identify: Callable[[SpectrumFile], bool]
    # Returns the file's spectra, as one Spectra per wavelength grid. It raises ValueError for
    # malformed content; the caller prefixes the message with the path.
    load: Callable[[SpectrumFile], list[Spectra]]
    file_types: Collection[str] = ("fits",)
    # True for a generic layout. If an archive's format also matches the file, that one is used.
    is_general: bool = False
    # True if each row of its images is one star, so that a large file can be read in row chunks.
    has_star_rows: bool = False
