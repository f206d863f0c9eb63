"""Tables with one spectrum per row, whose flux, error and mask cells hold arrays.

The wavelengths are either another column of arrays, which may differ between rows, or a FITS
extension named WAVELENGTH that all rows share. Columns of scalars become `meta`. If the rows have
no identifier and are numbered by a column such as SPORDER, as in HST's x1d files, they are the
orders of one star and are spliced.
"""

from collections import deque
from collections.abc import Iterable, Iterator
from itertools import groupby

import astropy.units as u
import numpy as np
from astropy.table import Table

from ...spectra.container import Spectra
from ...tables.identifiers import find_identifiers
from ..column_roles import is_arm_column
from ..columns import ArrayRows, Columns
from ..merge_arms import splice_spectra
from ..spectrum_file import SpectrumFile
from .fits_access import read_image
from .measurements import Conventions, Measurements


def read_array_table(source: SpectrumFile, conventions: Conventions) -> list[Spectra]:
    """Return the spectra in the current table of `source`, one Spectra per run of equal grids."""
    columns = source.columns
    measurements = Measurements(source, columns.read_arrays, conventions)
    meta = columns.build_meta(exclude=measurements.used_columns)

    if not (columns.find("wavelength") or columns.find("loglam")):
        wavelength = _read_wavelength_extension(source)
        measurements.stack_rows(len(wavelength))
        spectra = measurements.build_spectra(wavelength, slice(None), meta)
        return [columns.drop_invalid_rows(spectra)]

    grids, unit = measurements.read_wavelength()
    row_count = len(columns.table)
    if not row_count:
        raise ValueError("the table has no rows, so the wavelengths are unknown")

    is_anonymous = not columns.is_native and not find_identifiers(meta.colnames)
    if is_anonymous:
        identifiers = dict(measurements.get_header_identifiers())
        if _has_order_rows(meta, grids):
            orders = [
                measurements.build_spectra(grid * unit, slice(row, row + 1), identifiers)
                for row, grid in enumerate(grids)
            ]
            return [splice_spectra(orders)]
        if row_count == 1 and source.chunk.first_row == 0:
            identifier_columns = {name: [value] for name, value in identifiers.items()}
            meta = Table(identifier_columns | dict(meta.columns))
    runs: Iterable[slice] = _iter_equal_grid_runs(grids)
    if conventions.has_placeholder_rows:
        runs = [rows for rows in runs if np.nan_to_num(grids[rows.start]).any()]
    return _build_batches(columns, measurements, runs, grids, unit, meta)


def _read_wavelength_extension(source: SpectrumFile) -> u.Quantity:
    """Return the wavelengths in the extension WAVELENGTH: an image, or a table's first column."""
    if source.file_type != "fits" or "WAVELENGTH" not in source.hdus:
        raise ValueError(
            "the table has no wavelengths; name their column with columns= or --column"
        )
    hdu = source.hdus["WAVELENGTH"]
    source.role_sources["wavelength"] = "WAVELENGTH"
    if hdu not in source.table_hdus:
        return read_image(hdu) * source.resolve_unit("wavelength", hdu.header.get("BUNIT"))
    table = source.read_table_hdu(hdu)
    if not table.columns or table.columns[0].dtype.kind not in "fiu":
        raise ValueError("the first column of the extension WAVELENGTH must hold numbers")
    values = np.ravel(np.asarray(table.columns[0]))
    return values * source.resolve_unit("wavelength", hdu.header.get("TUNIT1"))


def _has_order_rows(meta: Table, grids: ArrayRows) -> bool:
    """Return whether each row has a distinct grid, and a distinct value in an arm column."""
    row_count = len(grids)
    arm_columns = [meta[name] for name in meta.colnames if is_arm_column(name)]
    if row_count < 2 or not any(len(set(column.tolist())) == row_count for column in arm_columns):
        return False
    return len({grid.tobytes() for grid in grids}) == row_count


def _build_batches(
    columns: Columns,
    measurements: Measurements,
    runs: Iterable[slice],
    grids: ArrayRows,
    unit: u.UnitBase,
    meta: Table,
) -> list[Spectra]:
    """Return one Spectra for each of the `runs` of equal `grids`, and report invalid rows."""
    batches = []
    pending = deque(runs)
    while pending:
        rows = pending.popleft()
        batch_meta = meta[rows] if meta.columns else None
        try:
            batches.append(measurements.build_spectra(grids[rows.start] * unit, rows, batch_meta))
        except ValueError as error:
            if rows.stop - rows.start == 1:
                columns.report_row_error(rows.start, str(error))
            else:  # retry row by row, so that an invalid row does not discard the valid ones
                single_rows = [slice(row, row + 1) for row in range(rows.start, rows.stop)]
                pending.extendleft(reversed(single_rows))
    return batches


def _iter_equal_grid_runs(grids: ArrayRows) -> Iterator[slice]:
    """Yield a slice for each run of consecutive rows with identical `grids`."""
    start = 0
    for _, run in groupby(grids, key=np.ndarray.tobytes):
        stop = start + len(list(run))
        yield slice(start, stop)
        start = stop
