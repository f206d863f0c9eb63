"""`read` and `iter_read`: from paths to spectra."""

import logging
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path

import astropy.units as u

from .._utils.formatting import sanitize_text
from ..spectra.container import Spectra, concatenate_spectra
from ..tables.identifiers import find_identifiers
from .chunks import Chunk, iter_chunks, iter_members, make_whole_file_chunk
from .discovery import InputFile, Paths, list_files
from .options import ReadOptions
from .origins import get_origin, pop_merge_descriptions, record_origin
from .registry import identify_format
from .spectrum_file import NoSpectraError, SpectrumFile
from .table_chunks import NonContiguousRowsError
from .target_names import merge_files

# Receives "path: reason" for each file that is skipped because it holds no spectra.
type SkipHandler = Callable[[str], None]

_LOGGER = logging.getLogger("stellarnn")


def read(
    path: Paths,
    wavelength: u.Quantity | None = None,
    wavelength_unit: str | u.UnitBase | None = None,
    flux_unit: str | u.UnitBase | None = None,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    join: bool = False,
    override_units: bool = False,
) -> Spectra:
    """Read all spectra in a file, a directory, a zip file or a list of these.

    Files may be gzipped. In a directory or a zip file, files without spectra are skipped, with a
    warning on the logger ``"stellarnn"``.

    Parameters
    ----------
    path : str, path-like, or iterable of these
        The files and directories to read. Directories are searched recursively.
    wavelength : `~astropy.units.Quantity` of shape (samples,), optional
        A grid to which every spectrum is resampled. It is required if the files have different
        grids.
    wavelength_unit, flux_unit : str or `~astropy.units.Unit`, optional
        The units for files that do not state theirs.
    format : str, optional
        The name of a format. By default, the format of each file is recognized from its content.
    columns : mapping of str to str, optional
        The column or FITS extension for some roles, as in ``{"flux": "SCI", "error": "SIG"}``.
        The roles are ``wavelength``, ``loglam``, ``flux``, ``error``, ``ivar``, ``variance`` and
        ``mask``.
    join : bool, default False
        Whether to treat files that name no object as the arms of one object. Arms of a named
        object are joined without it, unless their positions or other identifiers disagree. Each
        merge is logged at the level INFO.
    override_units : bool, default False
        Whether ``wavelength_unit`` and ``flux_unit`` replace the units that a file states.

    Returns
    -------
    `stellarnn.Spectra`
        One row per spectrum, with the identifiers and the ``file`` of each in ``meta``.

    Raises
    ------
    ValueError
        If a file is damaged or has an unknown layout, if a unit is missing or contradicts the
        file's, if the grids differ and ``wavelength`` is not given, or if there are no spectra.
    FileNotFoundError
        If a path does not exist.
    TypeError
        If ``path`` or ``columns`` has the wrong type.
    """
    options = ReadOptions(
        wavelength_unit, flux_unit, format, columns, join, override_units=override_units
    )
    parts = []
    for file in list_files(path, any_suffix=bool(format)):
        parts += read_file(file, options, _log_skipped_file)
    if not parts:
        raise ValueError(f"{path}: the input holds no spectra")
    parts = merge_files(parts, join)
    _log_merges(parts)
    if wavelength is not None:
        # Replacing the parts in place frees the original samples of each one immediately.
        for index, part in enumerate(parts):
            parts[index] = _resample_part(part, wavelength)
    return concatenate_spectra(parts)


def _resample_part(part: Spectra, wavelength: u.Quantity) -> Spectra:
    """Return `part` resampled to `wavelength`, and name its file in any error."""
    try:
        return part.resample(wavelength)
    except ValueError as error:
        file_name = part.meta["file"][0] if len(part) else "a file without spectra"
        raise ValueError(f"{file_name}: {error}") from None


def iter_read(
    paths: Paths,
    wavelength_unit: str | u.UnitBase | None = None,
    flux_unit: str | u.UnitBase | None = None,
    *,
    format: str | None = None,
    columns: Mapping[str, str] | None = None,
    override_units: bool = False,
) -> Iterator[Spectra]:
    """Read spectra in batches, in bounded memory.

    Unlike `stellarnn.read`, this neither resamples spectra nor joins arms from different files.

    The batches of a large gzipped table are yielded before its checksum, which is at the end of the
    file, has been verified. If iteration raises an error for such a file, discard its batches.

    Parameters
    ----------
    paths : str, path-like, or iterable of these
        The files, directories and zip files to read.
    wavelength_unit, flux_unit : str or `~astropy.units.Unit`, optional
        The units for files that do not state theirs.
    format : str, optional
        The name of a format. By default, the format of each file is recognized from its content.
    columns : mapping of str to str, optional
        The column or FITS extension for some roles, as in `stellarnn.read`.
    override_units : bool, default False
        Whether ``wavelength_unit`` and ``flux_unit`` replace the units that a file states.

    Yields
    ------
    `stellarnn.Spectra`
        Consecutive spectra of one file. Each batch has its own wavelength grid.

    Raises
    ------
    ValueError
        If a file is damaged or has an unknown layout, if a unit is missing or contradicts the
        file's, or if the rows of a star are not adjacent in a large table.
    FileNotFoundError
        If a path does not exist.
    TypeError
        If ``paths`` or ``columns`` has the wrong type.
    """
    options = ReadOptions(
        wavelength_unit, flux_unit, format, columns, override_units=override_units
    )
    for file in list_files(paths, any_suffix=bool(format)):
        for chunk in iter_chunks(make_whole_file_chunk(file, options)):
            parts = _read_or_skip_chunk(chunk, _log_skipped_file)
            _log_merges(parts)
            yield from parts
            del parts  # frees this chunk before the next is read


def _log_merges(parts: list[Spectra]) -> None:
    for description in pop_merge_descriptions(parts):
        _LOGGER.info("stellarnn %s", sanitize_text(description))


def _log_skipped_file(description: str) -> None:
    _LOGGER.warning("stellarnn skipped %s", sanitize_text(description))


def read_file(
    file: InputFile,
    options: ReadOptions,
    on_skip: SkipHandler,
    row_errors: list[str] | None = None,
) -> list[Spectra]:
    """Return all spectra in `file`, as `read_chunk` does. A skipped file goes to `on_skip`.

    If `row_errors` is a list, an unreadable member of a zip file is described in it and skipped.
    """
    whole_file = make_whole_file_chunk(file, options)
    parts = []
    for member in iter_members(whole_file):
        try:
            parts += _read_member(member, on_skip, row_errors)
        except ValueError as error:
            if row_errors is None or member is whole_file:
                raise
            row_errors.append(str(error))
    return parts


def _read_member(
    whole_file: Chunk, on_skip: SkipHandler, row_errors: list[str] | None
) -> list[Spectra]:
    """Return the spectra in `whole_file`, which is a plain file or one member of a zip file."""
    earlier_error_count = len(row_errors or ())
    parts = []
    try:
        for chunk in iter_chunks(whole_file, split_binary=False):
            parts += _read_or_skip_chunk(chunk, on_skip, row_errors)
    except NonContiguousRowsError:
        parts.clear()  # frees the chunks before the file is read again, whole
        if row_errors:
            del row_errors[earlier_error_count:]  # the second pass reports these rows again
        return _read_or_skip_chunk(whole_file, on_skip, row_errors)
    return parts


def _read_or_skip_chunk(
    chunk: Chunk, on_skip: SkipHandler, row_errors: list[str] | None = None
) -> list[Spectra]:
    try:
        return read_chunk(chunk, row_errors)
    except NoSpectraError as error:
        on_skip(str(error))
        return []


def read_chunk(chunk: Chunk, row_errors: list[str] | None = None) -> list[Spectra]:
    """Return the spectra in `chunk`, in parts of one grid each.

    If `row_errors` is a list, invalid rows are described in it and skipped. Raise
    `NoSpectraError` if the caller should skip the file.
    """
    if chunk.skip_reason:
        raise NoSpectraError(f"{chunk.display_path}: {chunk.skip_reason}")
    try:
        with chunk.make_file().open() as file:
            file.row_errors = row_errors
            return _load_spectra(file)
    except NoSpectraError as error:
        if chunk.in_directory:
            raise
        # A file that the user named is expected to hold spectra.
        raise ValueError(str(error)) from None


def _load_spectra(file: SpectrumFile) -> list[Spectra]:
    file_format = identify_format(file)
    parts = file_format.load(file)
    file.role_sources["format"] = file_format.name
    record_origin([part for part in parts if not get_origin(part).path], file)
    for part in parts:
        part.add_file_column(str(file.display_path))
    return parts


def describe_file(path: Path, options: ReadOptions) -> dict[str, object]:
    """Return how the first chunk of `path` is read: the format, each role's source, the units."""
    chunks = iter_chunks(make_whole_file_chunk(InputFile(str(path)), options))
    first_chunk = next((chunk for chunk in chunks if not chunk.skip_reason), None)
    if first_chunk is None:
        raise ValueError(f"{path}: the file holds no spectra")
    with first_chunk.make_file().open() as file:
        parts = _load_spectra(file)
    if not parts:
        raise ValueError(f"{path}: the file holds no spectra")
    spectra = parts[0]

    description: dict[str, object] = dict(file.role_sources)
    if spectra.error is None:
        description["error"] = "none"
    description["wavelength unit"] = spectra.wavelength.unit
    description["flux unit"] = str(spectra.flux.unit) or "none, as it is normalised"
    description["identifiers"] = ", ".join(find_identifiers(spectra.meta.colnames))
    description["first spectrum"] = (
        f"{len(spectra.wavelength):,} samples, {spectra.grid.format_coverage()}, "
        f"{spectra.mask[:1].sum()} masked"
    )
    return description
