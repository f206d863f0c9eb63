"""The registry of formats, and identification of a file's format."""

from .._utils.validation import check_choice
from ..tables.errors import summarize_error
from ..tables.file_types import READABLE_FILE_TYPES, get_suffix
from ..tables.identifiers import find_identifiers
from ..tables.text_cells import is_number
from .formats import (
    apogee,
    archives,
    banded_image,
    basel,
    calgary,
    desi,
    gaia,
    gaia_coefficients,
    image,
    infrared,
    kurucz,
    packed_grid,
    sdss_plate,
    stacked_rows,
    tabular,
    wide_table,
)
from .formats.base import Format
from .spectrum_file import NoSpectraError, SpectrumFile

_ALL_FORMATS = (
    apogee.FORMAT,
    *archives.FORMATS,
    *banded_image.FORMATS,
    basel.FORMAT,
    calgary.FORMAT,
    desi.FORMAT,
    gaia.FORMAT,
    gaia_coefficients.FORMAT,
    image.FORMAT,
    infrared.FORMAT,
    kurucz.FORMAT,
    packed_grid.FORMAT,
    sdss_plate.FORMAT,
    stacked_rows.FORMAT,
    tabular.ARRAYS,
    tabular.SAMPLES,
    wide_table.FORMAT,
)
# Sorted by name, which is the order in messages and in the manual.
FORMATS = dict(sorted((file_format.name, file_format) for file_format in _ALL_FORMATS))

# Limits on the column names that an error message lists.
_MAX_LISTED_NAMES = 12
_MAX_LISTED_NAME_LENGTH = 40


def identify_format(file: SpectrumFile) -> Format:
    """Return the format that the caller named, or else the one that recognizes `file`.

    An archive's format has precedence over a general layout that also matches.
    """
    if file.options.format is not None:
        return _check_requested_format(file, file.options.format)
    try:
        return _detect_format(file)
    except ValueError as error:
        if get_suffix(file.path) in READABLE_FILE_TYPES:
            raise
        raise ValueError(
            f"the format is unknown (known suffixes: {' '.join(READABLE_FILE_TYPES)}); "
            f"name one with format= or --format. Detection failed because {summarize_error(error)}"
        ) from error


def _detect_format(file: SpectrumFile) -> Format:
    matches = [file_format for file_format in FORMATS.values() if _is_match(file_format, file)]
    archive_matches = [file_format for file_format in matches if not file_format.is_general]
    candidates = archive_matches or matches
    if not candidates:
        raise _make_unknown_layout_error(file)
    if len(candidates) > 1:
        names = " or ".join(file_format.name for file_format in candidates)
        raise ValueError(f"the format could be {names}; choose with format= or --format")
    return candidates[0]


def _is_match(file_format: Format, file: SpectrumFile) -> bool:
    return file.file_type in file_format.file_types and bool(file_format.identify(file))


def _check_requested_format(file: SpectrumFile, name: str) -> Format:
    """Return the format `name`, if it exists and can read `file`."""
    file_format = FORMATS[check_choice("format", name, FORMATS)]
    if not _is_match(file_format, file):
        raise ValueError(
            f"the file does not match format={name!r}, which requires {file_format.requirement}"
        )
    return file_format


def _make_unknown_layout_error(file: SpectrumFile) -> ValueError:
    """Return the error for a `file` that no format recognizes.

    It is a `NoSpectraError` if the file looks like a table of labels.
    """
    columns = file.columns
    names = columns.table.colnames
    if not names:
        return ValueError("the file has neither a table nor an image with a wavelength scale")
    if columns.table.meta.get("headerless"):
        return ValueError(
            f"the {len(names)} columns need a header, such as: wavelength flux error; or name them "
            "with columns= or --column wavelength=col1 --column flux=col2"
        )

    message = (
        f"the table needs columns named wavelength and flux, but has {_format_names(names)}; "
        "name them with columns= or --column flux=NAME"
    )
    has_spectral_column = columns.find("flux") or columns.find("wavelength")
    has_label_column = find_identifiers(names) or columns.find("teff")
    if has_label_column and not has_spectral_column:
        return NoSpectraError(message)
    return ValueError(message)


def _format_names(names: list[str]) -> str:
    """Return a short list of the column `names`, for an error message."""
    # A row of data can be mistaken for a header, and must not fill the screen.
    if any(len(name) > _MAX_LISTED_NAME_LENGTH or is_number(name) for name in names):
        return f"{len(names)} others"
    if len(names) > _MAX_LISTED_NAMES:
        names = [*names[:_MAX_LISTED_NAMES], "..."]
    return ", ".join(names)
