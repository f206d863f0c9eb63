"""Tables with one sample per row, as in CALSPEC, SDSS, CASSIS and most text files.

The columns are the wavelength, the flux, and optionally an uncertainty and a mask. Only the names
in `ROLES` count as a mask: CALSPEC's DATAQUAL, for example, is 0 on usable flux.

A table without an identifier column is one spectrum, which the header describes. Otherwise the rows
are grouped into spectra (see `row_groups`), and the columns that are constant within each spectrum
become `meta`.
"""

from itertools import groupby

import astropy.units as u
import numpy as np
from astropy.table import Table

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...spectra.metadata import HeaderMeta
from ...tables.column_names import normalize_name
from ...tables.text_cells import is_total_label
from ..columns import INDEX_COLUMN, Columns
from ..spectrum_file import SpectrumFile
from .measurements import Conventions, Measurements
from .row_groups import group_spectrum_rows


def read_sample_table(source: SpectrumFile, conventions: Conventions) -> list[Spectra]:
    """Return the spectra in the current table of `source`, one Spectra per run of equal grids."""
    columns = source.columns
    if not len(columns.table):
        raise ValueError("the table has a header, but no samples")
    measurements = Measurements(source, columns.read_numbers, conventions)
    wavelength_column, unit = measurements.read_wavelength()
    wavelength = np.asarray(wavelength_column)
    # A row with neither a flux nor a wavelength is padding, and is not reported.
    has_flux = np.nan_to_num(measurements.flux) != 0
    for row in np.flatnonzero(has_flux & ~np.isfinite(wavelength)):
        source.report_row_error(f"{columns.describe_row(row)} has no wavelength")

    keys, groups = group_spectrum_rows(columns, measurements.used_columns, wavelength)
    if not keys:
        if _ends_with_total_row(columns):
            columns.report_row_error(len(wavelength) - 1, "the row is a total; delete it")
            wavelength = np.append(wavelength[:-1], np.nan)  # drops the sample
        header_meta = HeaderMeta(measurements.get_header_identifiers())
        return [measurements.build_spectra(wavelength * unit, slice(None), header_meta)]

    for rows in groups:
        if len(rows) == 1:
            location = columns.describe_row(rows[0])
            source.report_row_error(f"{location} is the only sample with its {keys[0]}")
    groups = [rows for rows in groups if len(rows) > 1]
    if not groups:
        return []
    meta = _build_group_meta(columns, measurements.used_columns, keys, groups)
    return _build_batches(columns, measurements, groups, wavelength, unit, meta)


def _ends_with_total_row(columns: Columns) -> bool:
    """Return whether the first column labels the last row, and not the one before, as a total."""
    labels = columns.table.columns[0]
    if labels.dtype.kind != "U" or len(labels) < 2:
        return False
    return is_total_label(str(labels[-1])) and not is_total_label(str(labels[-2]))


def _build_group_meta(
    columns: Columns, used_columns: list[str], keys: list[str], groups: list[Array]
) -> Table:
    """Return one row per group, with the columns that are constant within all `groups`.

    If no column names the spectra, the values of the columns `keys` are joined into a name.
    """
    row_meta = columns.build_meta(exclude=used_columns)
    first_rows = np.array([rows[0] for rows in groups])
    all_rows = np.concatenate(groups)
    first_row_of_group = np.repeat(first_rows, [len(rows) for rows in groups])
    meta = Table()
    for name in row_meta.colnames:
        values = np.asarray(row_meta[name])
        is_float = values.dtype.kind == "f"
        if np.array_equal(values[all_rows], values[first_row_of_group], equal_nan=is_float):
            meta[name] = row_meta[name][first_rows]

    has_name = "name" in meta.colnames or "source_id" in meta.colnames
    if not has_name and normalize_name(keys[0]) not in (INDEX_COLUMN, "file"):
        table = columns.table
        meta["name"] = [" ".join(str(table[key][row]) for key in keys) for row in first_rows]
    return meta


def _build_batches(
    columns: Columns,
    measurements: Measurements,
    groups: list[Array],
    wavelength: Array,
    unit: u.UnitBase,
    meta: Table,
) -> list[Spectra]:
    """Return one Spectra per run of `groups` with equal wavelengths, and report invalid runs.

    `wavelength` has one value in `unit` per table row, and `meta` has one row per group.
    """
    batches = []
    start = 0
    for _, run in groupby(groups, key=lambda rows: wavelength[rows].tobytes()):
        rows = np.array(list(run))  # (n_spectra, n_samples)
        stop = start + len(rows)
        batch_meta = meta[start:stop] if meta.columns else None
        try:
            batches.append(measurements.build_spectra(wavelength[rows[0]] * unit, rows, batch_meta))
        except ValueError as error:
            columns.report_row_error(rows[0, 0], str(error))
        start = stop
    return batches
