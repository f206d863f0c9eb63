"""Generic tables with a flux column, in any file type. There are three layouts:

"samples"
    One sample per row. See `sample_table`.
"arrays"
    One spectrum per row, in cells that hold arrays. See `array_table`.
"cross"
    One wavelength per row, and flux cells that hold one value per star, as in specutils'
    tabular-fits. The format's name for this layout is "arrays" too.
"""

from collections.abc import Callable
from typing import Literal

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ..columns import Columns
from ..origins import record_origin
from ..spectrum_file import SpectrumFile
from .array_table import read_array_table
from .base import TABLE_FILE_TYPES, Format
from .measurements import Conventions, Measurements
from .sample_table import read_sample_table
from .spectrum_names import make_row_names, merge_extensions

type TableLayout = Literal["samples", "arrays", "cross"]
# Returns the conventions of a file's current table, or None to skip that table.
type ConventionsGetter = Callable[[SpectrumFile], Conventions | None]


def detect_table_layout(columns: Columns) -> TableLayout | None:
    """Return the layout of `columns`, or None if they hold no spectra."""
    wavelength_column = columns.find("wavelength") or columns.find("loglam")
    flux_column = columns.find("flux")
    if not flux_column:
        return None
    if not columns.contains_arrays(flux_column):
        return "samples" if wavelength_column else None
    if wavelength_column and not columns.contains_arrays(wavelength_column):
        return "cross"
    return "arrays"


def load_tables(
    source: SpectrumFile, get_conventions: ConventionsGetter | None = None
) -> list[Spectra]:
    """Return the spectra in all spectral tables of `source`, with each object's arms merged.

    `get_conventions` is called for each table. By default, no archive's conventions apply.
    """
    batches: list[Spectra] = []
    extension_names: list[str] = []
    for _ in source.iter_tables():
        conventions = get_conventions(source) if get_conventions else Conventions()
        if conventions is None:
            continue
        source.set_default_columns(conventions.role_columns)
        table_batches = _read_table(source, conventions)
        record_origin(table_batches, source, source.columns.table.meta)
        batches += table_batches
        extension_names += [source.extension_name] * len(table_batches)
    return merge_extensions(batches, extension_names)


def _read_table(source: SpectrumFile, conventions: Conventions) -> list[Spectra]:
    """Return the spectra in the current table of `source`, whichever layout it has."""
    match detect_table_layout(source.columns):
        case "arrays":
            return read_array_table(source, conventions)
        case "cross":
            return [_read_cross_table(source, conventions)]
        case _:  # for an unknown layout, this reports the missing column
            return read_sample_table(source, conventions)


def _read_cross_table(source: SpectrumFile, conventions: Conventions) -> Spectra:
    """Return the spectra in the current table of `source`, which has the "cross" layout."""
    columns = source.columns
    if not len(columns.table):
        raise ValueError("the table has a header, but no samples")
    flux_rows = columns.read_arrays(str(columns.find("flux")))
    star_count = len(flux_rows[0])

    def read_transposed(name: str) -> Array:
        return columns.stack_rows(name, columns.read_arrays(name), star_count).T

    measurements = Measurements(source, read_transposed, conventions)
    wavelength, unit = measurements.read_wavelength(columns.read_numbers)
    object_name = str(source.get_identifiers().get("name", source.stem))
    names = make_row_names(object_name, star_count)
    return measurements.build_spectra(wavelength * unit, slice(None), {"name": names})


def _identify_samples(source: SpectrumFile) -> bool:
    return source.has_tables and detect_table_layout(source.columns) == "samples"


def _identify_arrays(source: SpectrumFile) -> bool:
    return source.has_tables and detect_table_layout(source.columns) in ("arrays", "cross")


SAMPLES = Format(
    "samples",
    "columns of wavelength and flux",
    _identify_samples,
    load_tables,
    file_types=TABLE_FILE_TYPES,
    is_general=True,
)
ARRAYS = Format(
    "arrays",
    "a column of flux whose cells hold arrays",
    _identify_arrays,
    load_tables,
    file_types=TABLE_FILE_TYPES,
    is_general=True,
)
