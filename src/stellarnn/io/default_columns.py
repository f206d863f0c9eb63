"""The column names of a table in text that has no header."""

from collections.abc import Mapping

import numpy as np
from astropy.table import Column, Table

from .column_roles import UNCERTAINTIES

_DEFAULT_NAMES = ("wavelength", "flux", "error")
# No measurement or model has a median signal-to-noise ratio outside this range.
_POSSIBLE_SNR_RANGE = (1e-8, 1e8)
# The range of the median signal-to-noise ratio of observed spectra.
_TYPICAL_SNR_RANGE = (1e-2, 1e4)


def assign_default_names(table: Table, user_columns: Mapping[str, str]) -> None:
    """Name the columns of `table` wavelength, flux and error, if it has two or three.

    `user_columns` maps roles to the caller's column names. The columns that it names keep their
    names, and all do if it names the flux.
    """
    if len(table.columns) not in (2, 3) or "flux" in user_columns:
        return
    default_names = list(_DEFAULT_NAMES[: len(table.columns)])
    if len(table.columns) == 3 and UNCERTAINTIES.keys().isdisjoint(user_columns):
        default_names[2] = _detect_uncertainty_role(table.columns[1], table.columns[2])
    for name, default_name in zip(table.colnames, default_names, strict=True):
        if name not in user_columns.values():
            table.rename_column(name, default_name)


def _detect_uncertainty_role(flux: Column, uncertainty: Column) -> str:
    """Return "error", unless the magnitude of `uncertainty` fits only "variance" or "ivar".

    The SED Machine, for example, writes an unlabelled variance of 1e-32 beside a flux of 1e-15.
    """
    flux_level = _compute_median_magnitude(flux)
    uncertainty_level = _compute_median_magnitude(uncertainty)
    if flux_level is None or uncertainty_level is None:
        return "error"
    min_snr, max_snr = _POSSIBLE_SNR_RANGE
    if min_snr <= flux_level / uncertainty_level <= max_snr:
        return "error"
    min_snr, max_snr = _TYPICAL_SNR_RANGE
    for role in ("variance", "ivar"):
        sigma = uncertainty_level ** (1 / UNCERTAINTIES[role])
        if min_snr <= flux_level / sigma <= max_snr:
            return role
    return "error"


def _compute_median_magnitude(column: Column) -> float | None:
    """Return the median absolute value of the finite, nonzero numbers in `column`, or None."""
    values = np.asarray(column)
    if values.dtype.kind not in "if":
        return None
    magnitudes = np.abs(values[np.isfinite(values) & (values != 0)])
    return float(np.median(magnitudes)) if len(magnitudes) else None
