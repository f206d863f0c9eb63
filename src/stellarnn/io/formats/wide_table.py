"""Tables with one spectrum per row and one column per wavelength, as spreadsheets hold them.

The name of each flux column is its wavelength, so the user must give the wavelength unit. The other
columns become `meta`. Two mistakes that are common in spreadsheets are rejected: a wavelength that
was deleted or reformatted as a date, and a row of totals.
"""

import re

import numpy as np
from astropy.table import Table

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...tables.text_cells import is_number, is_total_label, quote_cell
from ..spectrum_file import SpectrumFile
from .base import TABLE_FILE_TYPES, Format

# A number that a spreadsheet has turned into a date, an error code (#REF!) or "N/A".
_CORRUPTED_NUMBER = re.compile(r"\d\W\d|^#|^n/?a$", re.IGNORECASE)
_LABEL_COLUMN_COUNT = 2  # the columns of `meta` that are searched for a label of totals
# The last row is compared with the sum of the others only if there are this many rows, since a
# match among few rows can be a coincidence.
_MIN_ROWS_FOR_UNNAMED_TOTAL = 3
_MIN_ROWS_FOR_NAMED_TOTAL = 5
_TOTAL_RTOL = 1e-4


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has two or more columns whose names are numbers."""
    if not source.has_tables:
        return False
    columns = source.columns
    if columns.find("flux") and columns.find("wavelength"):
        return False
    return len(_list_flux_columns(columns.table)) > 1


def load(source: SpectrumFile) -> list[Spectra]:
    """Return one spectrum per row of `source`. Rows of totals are reported and dropped."""
    columns = source.columns
    flux_columns = _list_flux_columns(columns.table)
    _reject_corrupted_wavelengths(columns.table.colnames, flux_columns)
    stated_units = {columns.get_unit(name) for name in flux_columns}
    if len(stated_units) > 1:
        unit_list = ", ".join(sorted(map(str, stated_units)))
        raise ValueError(f"the flux columns must have one unit, but have {unit_list}")

    wavelength_values = [float(name.replace(",", ".")) for name in flux_columns]
    wavelength = wavelength_values * source.resolve_unit("wavelength", None)
    flux = np.array([columns.read_numbers(name) for name in flux_columns], float).T
    meta = columns.build_meta(exclude=flux_columns)
    is_total = _detect_total_rows(flux, meta)
    for row in np.flatnonzero(is_total):
        columns.report_row_error(row, "the row is a total of the rows above, not a star; delete it")

    source.role_sources["wavelength"] = "the column names"
    source.role_sources["flux"] = f"{len(flux_columns)} columns"
    spectra = Spectra(wavelength, flux * source.resolve_unit("flux", stated_units.pop()), meta=meta)
    return [spectra[~is_total] if is_total.any() else spectra]


def _list_flux_columns(table: Table) -> list[str]:
    return [name for name in table.colnames if is_number(name.strip())]


def _reject_corrupted_wavelengths(column_names: list[str], flux_columns: list[str]) -> None:
    """Raise ValueError for a column among or beside `flux_columns` that has lost its wavelength."""
    first = column_names.index(flux_columns[0])
    last = column_names.index(flux_columns[-1])
    for index in range(max(first - 1, 0), min(last + 2, len(column_names))):
        name = column_names[index].strip()
        if is_number(name):
            continue
        # The parser calls an unnamed column "col<number>". The first may be a row index.
        is_unnamed = index > 0 and name == f"col{index + 1}"
        if first < index < last or is_unnamed or _CORRUPTED_NUMBER.search(name):
            raise ValueError(
                f"column {index + 1} is among the flux columns, "
                f"but its name {quote_cell(name)} is not a wavelength"
            )


def _detect_total_rows(flux: Array, meta: Table) -> Array:
    """Return True for each row that `meta` labels as a total, and for a last row that is a sum."""
    label_columns = [
        np.ma.filled(meta[name], "")
        for name in meta.colnames[:_LABEL_COLUMN_COUNT]
        if meta[name].dtype.kind == "U"
    ]
    is_total = np.zeros(len(flux), bool)
    if not len(flux):
        return is_total
    for labels in label_columns:
        is_total |= [is_total_label(label) for label in labels]

    is_last_row_unnamed = any(labels[-1] == "" for labels in label_columns)
    min_rows = _MIN_ROWS_FOR_UNNAMED_TOTAL if is_last_row_unnamed else _MIN_ROWS_FOR_NAMED_TOTAL
    if len(flux) >= min_rows and flux[-1].any():
        sum_of_other_rows = np.nansum(flux[:-1], axis=0)
        is_total[-1] |= np.allclose(sum_of_other_rows, flux[-1], rtol=_TOTAL_RTOL, atol=0)
    return is_total


FORMAT = Format(
    "wide",
    "column names that are wavelengths",
    identify,
    load,
    file_types=TABLE_FILE_TYPES,
    is_general=True,
)
