"""Find and validate the wavelength range, the pixel width and the gaps of optical spectra."""

from collections.abc import Sequence

import numpy as np

from .._utils.validation import Array
from ..spectra.container import Spectra, check_spectra
from ..spectra.grid import Grid, format_range
from ..spectra.units import get_flux_kind
from .cleaning import CleanedSpectra
from .spectrograph_config import (
    MAX_WAVELENGTH_NM,
    MIN_RANGE_NM,
    MIN_RESOLVING_POWER,
    MIN_WAVELENGTH_NM,
    Gaps,
    get_line_window,
    make_coverage_error,
    make_resolution_error,
)

# These limits are the documented ones, with some tolerance.
_MIN_USABLE_RANGE_NM = 0.995 * MIN_RANGE_NM
_MAX_RELATIVE_PIXEL_WIDTH = 1.05 / MIN_RESOLVING_POWER
# Gaps are rounded to this step, so the range that they leave needs a larger tolerance.
_GAP_STEP_NM = 5
_MIN_RANGE_WITHOUT_GAPS_NM = 0.8 * MIN_RANGE_NM
_ROWS_PER_CHUNK = 1000


def get_pixel_width(grid: Grid, start: float, stop: float) -> float:
    """Return the median pixel width of `grid` in the line window of a range, all in nm.

    Raise ValueError if the pixels from `start` to `stop` are too wide for the minimum resolution.
    """
    is_inside = (grid.centre >= start) & (grid.centre <= stop)
    if not is_inside.any():
        raise make_resolution_error(f"no sample lies within {format_range(start, stop)}")
    centres = grid.centre[is_inside]
    widths = (grid.upper - grid.lower)[is_inside]
    if np.median(widths / centres) > _MAX_RELATIVE_PIXEL_WIDTH:
        raise make_resolution_error(
            f"the wavelength step of {np.median(widths):.3g} nm exceeds "
            f"wavelength / {MIN_RESOLVING_POWER}"
        )
    _, window_stop = get_line_window(start, stop)
    window_pixel_count = max(int(np.sum(centres <= window_stop)), 1)
    return float(np.median(widths[:window_pixel_count]))


def get_grid_range(grid: Grid) -> tuple[float, float]:
    """Return the part of the supported range that `grid` spans, in nm.

    Raise ValueError if the grid covers too little of it, or if its pixels are too wide.
    """
    start = max(grid.lower[0], MIN_WAVELENGTH_NM)
    stop = min(grid.upper[-1], MAX_WAVELENGTH_NM)
    gap_widths = np.ptp(grid.find_gaps(start, max(start, stop)), axis=1)
    if stop - start - gap_widths.sum() < _MIN_USABLE_RANGE_NM:
        raise make_coverage_error(grid.format_coverage())
    get_pixel_width(grid, start, stop)  # only to validate the pixels
    return start, stop


def find_usable_ranges(spectra: Spectra, calibration_error: float | None) -> Array:
    """Return the (n, 2) range in nm of each spectrum, without masked or zero flux at its ends.

    A spectrum with too short a range gets that of the first usable spectrum, so that it needs no
    separate model. Raise ValueError if every range is too short, or if `calibration_error` is
    set for uncalibrated flux.
    """
    grid = check_spectra(spectra).grid
    _, unit, _ = spectra.get_arrays()
    if calibration_error is not None and get_flux_kind(unit) != "calibrated flux":
        raise ValueError(f"calibration_error needs calibrated flux, not {get_flux_kind(unit)}")
    grid_range = get_grid_range(grid)
    ranges = _trim_ranges(spectra, grid_range)

    # An empty spectrum has a width of NaN. It is unusable, but not too short.
    widths = np.ptp(ranges, axis=1)
    if len(ranges) and (widths < _MIN_USABLE_RANGE_NM).all():
        raise make_coverage_error(format_range(*ranges[0]))
    is_usable = widths >= _MIN_USABLE_RANGE_NM
    ranges[~is_usable] = ranges[is_usable][0] if is_usable.any() else grid_range
    return ranges


def _trim_ranges(spectra: Spectra, grid_range: tuple[float, float]) -> Array:
    """Return `grid_range` trimmed to each spectrum's valid samples, or NaN if it has none."""
    grid = spectra.grid
    flux, _, mask = spectra.get_arrays()
    sorted_nm = grid.nm[grid.order]
    columns = grid.order[(sorted_nm >= MIN_WAVELENGTH_NM) & (sorted_nm <= MAX_WAVELENGTH_NM)]
    # Only the rows with an invalid first or last sample need to be scanned.
    end_columns = columns[[0, -1]]
    is_invalid_end = (flux[:, end_columns] == 0) | spectra.mask[:, end_columns]
    rows_to_trim = np.flatnonzero(is_invalid_end.any(axis=1))

    ranges = np.tile(grid_range, (len(flux), 1))
    for start in range(0, len(rows_to_trim), _ROWS_PER_CHUNK):
        rows = rows_to_trim[start : start + _ROWS_PER_CHUNK]
        is_valid = flux[rows] != 0
        if mask is not None:
            is_valid &= ~mask[rows]
        is_valid = is_valid[:, columns]
        first_bin = grid.bin_index[columns[is_valid.argmax(axis=1)]]
        last_bin = grid.bin_index[columns[::-1][is_valid[:, ::-1].argmax(axis=1)]]
        trimmed_ranges = np.column_stack([grid.lower[first_bin], grid.upper[last_bin]])
        trimmed_ranges = trimmed_ranges.clip(MIN_WAVELENGTH_NM, MAX_WAVELENGTH_NM)
        ranges[rows] = np.where(is_valid.any(axis=1, keepdims=True), trimmed_ranges, np.nan)
    return ranges


def find_common_gaps(samples: Sequence[CleanedSpectra], start: float, stop: float) -> Gaps:
    """Return the intervals from `start` to `stop` in nm that most spectra in `samples` lack.

    A gap of a single step is omitted, because it is filled in each spectrum instead. Raise
    ValueError if the gaps leave too little of the range.
    """
    edges = np.arange(start, stop + 1, _GAP_STEP_NM)
    is_gap = np.isnan(np.vstack([spectra.rebin(edges[:-1], edges[1:]) for spectra in samples]))
    is_gap = is_gap[~is_gap.all(axis=1)]  # ignore empty spectra
    is_common_gap = is_gap.sum(axis=0) > len(is_gap) / 2
    transitions = np.flatnonzero(np.diff(is_common_gap, prepend=False, append=False))
    intervals = edges[transitions].reshape(-1, 2).tolist()
    gaps = tuple((lower, upper) for lower, upper in intervals if upper - lower > _GAP_STEP_NM)

    if stop - start - sum(upper - lower for lower, upper in gaps) < _MIN_RANGE_WITHOUT_GAPS_NM:
        widest_gap = max(gaps, key=np.ptp)
        raise make_coverage_error(
            f"{format_range(start, stop)}, with a gap at {format_range(*widest_gap)}"
        )
    return gaps
