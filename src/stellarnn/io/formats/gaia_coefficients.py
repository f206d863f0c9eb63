"""Gaia's XP_CONTINUOUS tables, which hold one star per row as basis coefficients.

For each photometer, bp and rp, three columns hold arrays: <band>_coefficients, and optionally
<band>_coefficient_errors and <band>_coefficient_correlations (the lower triangle of the matrix).
BP has 55 coefficients in DR3 and 51 in DR4, and RP has 55. Columns of scalars, such as source_id,
become `meta`. `spectra.xp` converts the coefficients to sampled flux.
"""

from collections.abc import Collection

from ..._utils.validation import Array
from ...spectra import xp
from ...spectra.container import Spectra
from ..columns import ArrayRows, Columns
from ..spectrum_file import SpectrumFile
from .base import TABLE_FILE_TYPES, Format
from .unit_overrides import apply_unit_overrides

_BANDS = ("bp", "rp")
_COLUMN_SUFFIXES = ("coefficients", "coefficient_errors", "coefficient_correlations")
_DR4_SOLUTION_ID_PREFIX = "4545785689505005"
# A chunk with fewer rows may hold only truncated ones, which can have the length of DR4's.
_MIN_ROWS_FOR_RELEASE = 10


def identify(source: SpectrumFile) -> bool:
    """Return whether `source` has the coefficients of both bands, and no sampled flux."""
    if not source.has_tables or source.columns.find("flux"):
        return False
    return all(source.columns.find(f"{band}_coefficients") for band in _BANDS)


def load(source: SpectrumFile) -> list[Spectra]:
    """Return the sampled spectra of each table in `source`."""
    source.role_sources["flux"] = "bp_coefficients and rp_coefficients"
    batches = [sample_table(source.columns, source) for _ in source.iter_tables()]
    return [apply_unit_overrides(source, spectra) for spectra in batches]


def sample_table(columns: Columns, source: SpectrumFile | None = None) -> Spectra:
    """Return the spectra of the coefficients in `columns`, with errors if both bands have them.

    `source` is the file of `columns`, if there is one. Invalid rows are reported and dropped.
    """
    standard_names = [f"{band}_{suffix}" for band in _BANDS for suffix in _COLUMN_SUFFIXES]
    column_names = {name: columns.find(name) for name in standard_names}
    arrays = {
        name: columns.read_arrays(column_name, allow_elided=name.endswith("correlations"))
        for name, column_name in column_names.items()
        if column_name
    }
    release = _detect_release(columns, _get_row_lengths(arrays["bp_coefficients"]))
    if release != "dr3" and source and len(columns.table) < _MIN_ROWS_FOR_RELEASE:
        release = source.chunk.data_release or release
    _report_other_release(columns, arrays["bp_coefficients"], release)
    bp = _stack_coefficients(columns, arrays, release, "bp")
    rp = _stack_coefficients(columns, arrays, release, "rp")
    flux, error = xp.sample_coefficients(release, bp, rp)

    meta = columns.build_meta(exclude=column_names.values())
    if release != "dr3":
        meta[xp.RELEASE_COLUMN] = f"Gaia {release.upper()}"
    has_errors = bp.errors is not None and rp.errors is not None
    spectra = Spectra(
        xp.get_release_wavelength(release),
        flux << xp.FLUX_UNIT,
        error=error << xp.FLUX_UNIT if has_errors else None,
        meta=meta,
    )
    return columns.drop_invalid_rows(spectra)


def _stack_coefficients(
    columns: Columns, arrays: dict[str, ArrayRows], release: str, band: str
) -> xp.Coefficients:
    """Return the `arrays` of `band`, keyed by column name, with the lengths of `release`."""
    coefficient_count = xp.COEFFICIENT_COUNTS[release][band]

    def stack_column(name: str, length: int) -> Array:
        return columns.stack_rows(name, arrays[name], length)

    errors_name = f"{band}_coefficient_errors"
    correlations_name = f"{band}_coefficient_correlations"
    values = stack_column(f"{band}_coefficients", coefficient_count)
    errors = stack_column(errors_name, coefficient_count) if errors_name in arrays else None
    correlations = None
    if correlations_name in arrays:
        pair_count = coefficient_count * (coefficient_count - 1) // 2
        correlations = stack_column(correlations_name, pair_count)
    return xp.Coefficients(values, errors, correlations)


def _get_row_lengths(rows: ArrayRows) -> set[int]:
    return {len(row) for row in rows} if isinstance(rows, list) else {rows.shape[1]}


def _report_other_release(columns: Columns, bp_rows: ArrayRows, release: str) -> None:
    """Report each of `bp_rows` that has the length of DR4, if `release` is DR3."""
    dr3_count = xp.COEFFICIENT_COUNTS["dr3"]["bp"]
    dr4_count = xp.COEFFICIENT_COUNTS["dr4"]["bp"]
    if release != "dr3" or not isinstance(bp_rows, list):
        return
    for row, values in enumerate(bp_rows):
        if len(values) == dr4_count:
            columns.report_row_error(
                row,
                f"bp_coefficients has {dr4_count} values, not {dr3_count}; "
                "if the rows mix Gaia DR3 and DR4, read them separately",
            )


def _find_release(bp_lengths: Collection[int]) -> str | None:
    """Return the release that has one of `bp_lengths`, or None.

    DR3 has precedence, since truncation can give its rows the length of DR4's, but not the reverse.
    """
    counts = xp.COEFFICIENT_COUNTS
    return next((name for name in ("dr3", "dr4") if counts[name]["bp"] in bp_lengths), None)


def find_table_release(columns: Columns) -> str | None:
    """Return the release that the BP coefficients in `columns` have the length of, or None."""
    name = columns.find("bp_coefficients")
    return _find_release(_get_row_lengths(columns.read_arrays(name))) if name else None


def _detect_release(columns: Columns, bp_lengths: Collection[int]) -> str:
    """Return "dr3" or "dr4", from `bp_lengths` or else from the column solution_id."""
    if release := _find_release(bp_lengths):
        return release
    solution_column = columns.find("solution_id")
    if solution_column and len(columns.table):
        solution_id = str(columns.table[solution_column][0])
        if solution_id.startswith(_DR4_SOLUTION_ID_PREFIX):
            return "dr4"
    return "dr3"


FORMAT = Format(
    "gaia-xp-continuous",
    "bp_coefficients and rp_coefficients",
    identify,
    load,
    file_types=TABLE_FILE_TYPES,
)
