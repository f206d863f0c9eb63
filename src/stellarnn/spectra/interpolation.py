"""Linear interpolation across masked samples."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from .._utils.validation import Array
from .grid import Grid

# The largest fraction of the weight of a measurement that may come from interpolated samples.
MAX_INTERPOLATED_FRACTION = 0.1
# A masked run is long if it has more than one bin and is wider than this.
MAX_SHORT_RUN_NM = 12
_VALUES_PER_CHUNK = 1 << 19  # bounds the size of the temporary arrays


class InterpolatedRows(NamedTuple):
    """Spectra whose masked samples were filled. All but `rows` are (len(rows), n_samples)."""

    rows: Array  # their row indices in the input
    flux: Array  # NaN throughout a row without a good sample
    is_interpolated: Array  # True for samples whose bin has no good sample
    is_in_long_run: Array


def interpolate_masked(grid: Grid, flux: Array, mask: Array) -> Iterator[InterpolatedRows]:
    """Yield the rows of `flux` that have masked samples, in chunks, with those samples filled.

    `flux` and `mask` are (n, n_samples) on `grid`.
    """
    masked_rows = np.flatnonzero(mask.any(axis=1))
    chunk_size = max(_VALUES_PER_CHUNK // flux.shape[1], 1)
    for start in range(0, len(masked_rows), chunk_size):
        rows = masked_rows[start : start + chunk_size]
        yield _interpolate_rows(grid, flux, mask, rows)


def _interpolate_rows(grid: Grid, flux: Array, mask: Array, rows: Array) -> InterpolatedRows:
    """Fill the masked samples in the given `rows` of `flux`."""
    is_bad = mask[rows]
    good_fraction = (~is_bad).astype(np.float64) @ grid.bin_mean_matrix.T
    has_data = good_fraction > 0
    bin_flux = np.where(is_bad, 0, flux[rows]) @ grid.bin_mean_matrix.T
    bin_flux = bin_flux / np.where(has_data, good_fraction, np.nan)

    previous_bin, next_bin = _find_nearest_good_bins(has_data)
    last_bin = len(grid.centre) - 1
    run_length = next_bin - previous_bin - 1
    run_width_nm = grid.upper[next_bin - 1] - grid.lower[np.minimum(previous_bin + 1, last_bin)]
    is_in_long_run = (run_length > 1) & (run_width_nm > MAX_SHORT_RUN_NM)

    # A run at either end of the spectrum takes the value of its only neighbour.
    left = np.where(previous_bin < 0, next_bin, previous_bin).clip(0, last_bin)
    right = np.where(next_bin > last_bin, left, next_bin)
    distance = grid.centre[right] - grid.centre[left]
    right_weight = (grid.centre - grid.centre[left]) / np.where(distance > 0, distance, np.inf)
    left_flux = np.take_along_axis(bin_flux, left, axis=1)
    right_flux = np.take_along_axis(bin_flux, right, axis=1)
    filled_bins = left_flux + right_weight * (right_flux - left_flux)
    filled_flux = np.where(is_bad, filled_bins[:, grid.bin_index], flux[rows])
    return InterpolatedRows(
        rows=rows,
        flux=np.ascontiguousarray(filled_flux),
        is_interpolated=~has_data[:, grid.bin_index],
        is_in_long_run=is_in_long_run[:, grid.bin_index],
    )


def _find_nearest_good_bins(has_data: Array) -> tuple[Array, Array]:
    """Return the nearest bin with data at or before each bin, and the nearest at or after it.

    `has_data` and both results are (n, n_bins). Where there is none, they hold -1 and n_bins.
    """
    bin_count = has_data.shape[1]
    bins = np.arange(bin_count)
    previous_bin = np.maximum.accumulate(np.where(has_data, bins, -1), axis=1)
    reversed_bins = np.where(has_data, bins, bin_count)[:, ::-1]
    next_bin = np.minimum.accumulate(reversed_bins, axis=1)[:, ::-1]
    return previous_bin, next_bin
