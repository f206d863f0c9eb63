"""Writing of spectra in layouts that `read` accepts.

Every layout has an index column and the metadata. FITS has one row per star, and the wavelengths
in an image extension. Other formats with arrays repeat the wavelengths in each row. Flat formats
have one row per sample.
"""

import re
import warnings
from collections import deque
from collections.abc import Container
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.table import Table

from .._utils.limits import MAX_ECSV_LINE_BYTES
from .._utils.output_files import PathLike
from .._utils.validation import Array
from ..spectra.container import Spectra
from ..tables.file_types import DELIMITED_FILE_TYPES
from ..tables.text_cells import iter_lines
from ..tables.writer import FLAT_FILE_TYPES, check_table_name, open_table_output, write_table_as
from .columns import INDEX_COLUMN, NATIVE_COLUMN_NAMES, get_base_name

# Astropy's name for the unit syntax of each file type that restricts it.
_UNIT_FORMATS = {"fits": "fits", "votable": "vounit"}


def write_spectra(spectra: Spectra, path: PathLike, overwrite: bool) -> None:
    """Write `spectra` atomically, in the format that the suffix of `path` names."""
    file_type = check_table_name(path)
    _check_metadata(spectra.meta, file_type)
    if not len(spectra) and file_type != "fits":
        raise ValueError(f"{path}: only FITS can hold the wavelengths without any spectra")

    sample_arrays = _collect_sample_arrays(spectra, include_wavelength=file_type != "fits")
    table = _build_table(spectra, sample_arrays, is_flat=file_type in FLAT_FILE_TYPES)
    _encode_units(table, file_type, sample_arrays)
    with open_table_output(path, overwrite) as temporary_path:
        write_table_as(file_type, table, temporary_path)
        if file_type == "fits":
            header = fits.Header({"EXTNAME": "WAVELENGTH", "BUNIT": str(spectra.wavelength.unit)})
            fits.append(temporary_path, spectra.wavelength.value, header)
        elif file_type == "ecsv":
            _check_ecsv_line_lengths(temporary_path)


def _check_ecsv_line_lengths(path: Path) -> None:
    """Raise `ValueError` if `path` has a line that is too long to be read back.

    The samples alone never exceed the limit, but the cells of `meta` may have any size.
    """
    if path.stat().st_size < MAX_ECSV_LINE_BYTES:
        return
    try:
        deque(iter_lines(path.open("rb"), MAX_ECSV_LINE_BYTES), maxlen=0)
    except ValueError as error:
        raise ValueError(f"meta is too large for ECSV: {error}; use FITS or Parquet") from None


def _check_metadata(meta: Table, file_type: str) -> None:
    """Raise `ValueError` if `meta` could not be read back from a file of `file_type`."""
    reserved_names = {INDEX_COLUMN, *map(get_base_name, NATIVE_COLUMN_NAMES.values())}
    for name, column in meta.columns.items():
        if get_base_name(name) in reserved_names:
            raise ValueError(f"meta has a column {name}, whose name is reserved; rename it")
        if file_type in FLAT_FILE_TYPES and column.dtype.kind in "USO":
            all_text = "".join(np.asarray(column, str).flat)
            if re.search("[\r\n]", all_text):
                raise ValueError(
                    f"column {name} holds a line break, which {file_type} cannot store; use Parquet"
                )


def _collect_sample_arrays(spectra: Spectra, include_wavelength: bool) -> dict[str, Array]:
    """Return the arrays of shape (stars, samples) to write, keyed by column name."""
    arrays = {}
    if include_wavelength:
        arrays["wavelength"] = np.broadcast_to(spectra.wavelength, spectra.flux.shape, subok=True)
    arrays["flux"] = spectra.flux
    if spectra.error is not None:
        arrays["flux_error"] = spectra.error
    if spectra.mask.any():
        arrays["mask"] = spectra.mask.astype(np.int16)
    return arrays


def _build_table(spectra: Spectra, sample_arrays: dict[str, Array], is_flat: bool) -> Table:
    """Return the index, the metadata and `sample_arrays`, with one row per sample if `is_flat`."""
    star_count, sample_count = spectra.flux.shape
    table = Table({INDEX_COLUMN: np.arange(star_count), **spectra.meta.columns}, copy=False)
    if is_flat:
        table = table[np.repeat(np.arange(star_count), sample_count)]
    for name, values in sample_arrays.items():
        if not is_flat:
            table[name] = values
        elif name == "mask":
            table[name] = values.ravel()
        else:
            # Text is read as float64, so a float32 value needs all its digits to stay the same.
            table[name] = values.ravel().astype(float)
    return table


def _encode_units(table: Table, file_type: str, sample_names: Container[str]) -> None:
    """Move the units that `file_type` cannot store into the column names of `table`, in place.

    A dimensionless column among `sample_names` is marked as normalised, because a missing unit
    would be read as unknown.
    """
    for name in table.colnames:
        unit = table[name].unit
        if unit is None:
            continue
        is_normalised = unit == u.one and name in sample_names
        if is_normalised and file_type == "ipac":  # IPAC allows no brackets in a name
            table[name].unit = u.UnrecognizedUnit("normalised")
        elif is_normalised or not _can_store_unit(file_type, unit):
            spelling = "normalised" if is_normalised else unit
            table[name].unit = None
            table.rename_column(name, f"{name} [{spelling}]")


def _can_store_unit(file_type: str, unit: u.UnitBase) -> bool:
    """Return whether `unit` survives a round trip through the column metadata of `file_type`."""
    if file_type in DELIMITED_FILE_TYPES:
        return False
    unit_format = _UNIT_FORMATS.get(file_type, "generic")
    with warnings.catch_warnings(action="error"):
        try:
            return u.Unit(unit.to_string(unit_format), format=unit_format) == unit
        except ValueError, Warning:
            return False
