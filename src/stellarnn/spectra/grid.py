"""The wavelength bins of a spectrum's samples, and linear operators on them.

A sample is the mean flux in a bin that extends halfway to its neighbours in wavelength, whatever
the order of the samples. Samples at the same wavelength share one bin. A step that is much wider
than the steps around it is a gap, which no bin covers.
"""

from functools import cached_property, lru_cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from scipy import sparse

from .._utils.validation import Array

MIN_DENOMINATOR = 1e-300  # a floor that avoids division by 0

_SAME_WAVELENGTH_RTOL = 1e-9  # exceeds the rounding errors of unit conversions
# A step is a gap if it exceeds _GAP_RATIO times the typical step, which is computed from the
# _NEIGHBOUR_COUNT steps on each side.
_GAP_RATIO = 8
_NEIGHBOUR_COUNT = 8
# A gap is filled with the mean flux over this fraction of the wavelength on each side of it.
_GAP_EDGE_FRACTION = 0.02
_MIN_NM_FORMATTED_AS_MICRONS = 3000


class Grid:
    """The bins of the wavelengths `nm`, (n_samples,), which may be unsorted and may repeat.

    Use `get_grid` to obtain one.

    Attributes
    ----------
    nm : (n_samples,) the wavelengths in nm, in their original order.
    order : (n_samples,) the indices that sort `nm`.
    bin_index : (n_samples,) the bin of each sample.
    centre, lower, upper : (n_bins,) the wavelength and the edges of each bin in nm, ascending.
    """

    def __init__(self, nm: Array) -> None:
        self.nm = nm
        self.order = np.argsort(nm, kind="stable")
        sorted_nm = nm[self.order]
        starts_bin = np.diff(sorted_nm, prepend=0) > _SAME_WAVELENGTH_RTOL * sorted_nm
        self.centre = sorted_nm[starts_bin]
        if len(self.centre) < 2:
            raise ValueError(
                f"wavelength needs two different values or more, not {len(self.centre)}"
            )
        self.bin_index = np.empty(len(nm), np.intp)
        self.bin_index[self.order] = np.cumsum(starts_bin) - 1
        self.lower, self.upper, self._bins_before_gaps = _compute_bin_edges(self.centre)

    @cached_property
    def bin_mean_matrix(self) -> sparse.csr_array:
        """The matrix (n_bins, n_samples) that averages the samples in each bin."""
        weights = 1 / np.bincount(self.bin_index)[self.bin_index]
        return sparse.csr_array((weights, (self.bin_index, np.arange(len(self.nm)))))

    def build_overlap_matrix(
        self, lower: Array, upper: Array, density_power: int = 1
    ) -> sparse.csr_array:
        """Return the matrix (n_intervals, n_samples) that integrates the flux over intervals.

        `lower` and `upper` are the intervals' edges in nm. The measure is dλ, d ln λ or |d(1/λ)|
        for a `density_power` of 1, 0 or -1.
        """
        bin_overlaps = _compute_overlaps(lower, upper, self.lower, self.upper, density_power)
        return bin_overlaps @ self.bin_mean_matrix

    def build_gap_overlap_matrix(self, lower: Array, upper: Array) -> sparse.csr_array:
        """Return the matrix (n_intervals, n_samples) that integrates over the gaps in intervals.

        `lower` and `upper` are the intervals' ascending edges in nm. Each gap is filled with the
        mean flux beside it, so the result complements `build_overlap_matrix`.
        """
        gaps = self.find_gaps(lower[0], upper[-1])
        if not len(gaps):
            return sparse.csr_array((len(lower), len(self.nm)))
        gap_start, gap_stop = gaps.T
        edge_integrals = self.build_overlap_matrix(gap_start * (1 - _GAP_EDGE_FRACTION), gap_start)
        edge_integrals += self.build_overlap_matrix(gap_stop, gap_stop * (1 + _GAP_EDGE_FRACTION))
        gap_overlaps = _compute_overlaps(lower, upper, gap_start, gap_stop, density_power=1)
        return gap_overlaps @ normalize_rows(edge_integrals)

    def build_interpolation_matrix(self, nm: Array) -> sparse.csr_array:
        """Return the matrix (len(nm), n_samples) that interpolates linearly at wavelengths `nm`."""
        bin_count = len(self.centre)
        position = np.interp(nm, self.centre, np.arange(bin_count))
        left_bin = np.minimum(position.astype(int), bin_count - 2)
        weights = np.column_stack([left_bin + 1 - position, position - left_bin])
        columns = np.column_stack([left_bin, left_bin + 1])
        row_starts = 2 * np.arange(len(nm) + 1)
        bin_weights = sparse.csr_array(
            (weights.ravel(), columns.ravel(), row_starts), shape=(len(nm), bin_count)
        )
        return bin_weights @ self.bin_mean_matrix

    def get_bin_width(self, nm: Array) -> Array:
        """Return the width in nm of the bin that contains each of `nm`, or 0 if none does."""
        bins = np.searchsorted(self.upper, nm).clip(0, len(self.upper) - 1)
        is_inside = (nm >= self.lower[bins]) & (nm <= self.upper[bins])
        return np.where(is_inside, self.upper[bins] - self.lower[bins], 0)

    def find_gaps(self, start: float, stop: float) -> Array:
        """Return the intervals (n_gaps, 2) between `start` and `stop` nm that no bin covers."""
        gap_starts = np.r_[0, self.upper[self._bins_before_gaps], self.upper[-1]]
        gap_stops = np.r_[self.lower[0], self.lower[self._bins_before_gaps + 1], np.inf]
        gaps = np.column_stack([gap_starts, gap_stops]).clip(start, stop)
        return gaps[gaps[:, 1] > gaps[:, 0] * (1 + _SAME_WAVELENGTH_RTOL)]

    def format_coverage(self) -> str:
        """Return the wavelength range and its widest gap as text, for messages."""
        text = format_range(self.centre[0], self.centre[-1])
        gaps = self.find_gaps(self.centre[0], self.centre[-1])
        if len(gaps):
            gap_start, gap_stop = gaps[np.argmax(gaps[:, 1] - gaps[:, 0])]
            text += f" with a gap at {format_range(gap_start, gap_stop)}"
        return text


def get_grid(nm: Array) -> Grid:
    """Return the Grid of the float64 wavelengths `nm`.

    Equal wavelengths share one Grid, and therefore every cache that is keyed by it.
    """
    return _get_cached_grid(nm.tobytes())


def format_range(start: float, stop: float) -> str:
    """Return the range from `start` to `stop` nm as text, in µm for the mid-infrared."""
    if start < _MIN_NM_FORMATTED_AS_MICRONS:
        return f"{start:.5g}-{stop:.5g} nm"
    return f"{start / 1e3:.4g}-{stop / 1e3:.4g} µm"


def normalize_rows(weights: sparse.csr_array) -> sparse.csr_array:
    """Return `weights` with each non-empty row scaled to a sum of 1."""
    row_sums = np.maximum(weights.sum(axis=1), MIN_DENOMINATOR)
    return sparse.csr_array(sparse.diags_array(1 / row_sums) @ weights)


@lru_cache(maxsize=16)
def _get_cached_grid(nm_bytes: bytes) -> Grid:
    return Grid(np.frombuffer(nm_bytes))


def _compute_bin_edges(centre: Array) -> tuple[Array, Array, Array]:
    """Return the lower and upper edges of the bins at `centre`, and the bins that precede a gap.

    A bin at an end is symmetric, and a bin beside a gap extends half a typical step into it.
    """
    steps = np.diff(centre)
    typical_steps = _compute_typical_steps(steps)
    is_gap = steps > _GAP_RATIO * typical_steps
    is_gap[_select_cluster_separators(centre, np.flatnonzero(is_gap))] = False

    midpoints = centre[:-1] + steps / 2
    half_widths = np.where(is_gap, typical_steps, steps) / 2
    first_edge = max(centre[0] - half_widths[0], centre[0] / 2)  # stays positive
    last_edge = centre[-1] + half_widths[-1]
    lower = np.append(first_edge, np.where(is_gap, centre[1:] - half_widths, midpoints))
    upper = np.append(np.where(is_gap, centre[:-1] + half_widths, midpoints), last_edge)
    return lower, upper, np.flatnonzero(is_gap)


def _compute_typical_steps(steps: Array) -> Array:
    """Return, for each of `steps`, the second largest of its neighbours.

    With a large neighbour as the reference, neither a change of sampling nor interleaved segments
    count as gaps. Skipping the largest keeps one gap from hiding another.
    """
    if len(steps) <= _NEIGHBOUR_COUNT:
        return steps
    window_size = 2 * _NEIGHBOUR_COUNT + 1
    windows = sliding_window_view(np.pad(steps, _NEIGHBOUR_COUNT), window_size)
    largest = np.zeros(len(steps))
    second_largest = np.zeros(len(steps))
    for offset in range(window_size):
        if offset != _NEIGHBOUR_COUNT:  # the middle of the window is the step itself
            neighbours = windows[:, offset]
            second_largest = np.maximum(second_largest, np.minimum(largest, neighbours))
            largest = np.maximum(largest, neighbours)
    return second_largest


def _select_cluster_separators(centre: Array, wide_indices: Array) -> Array:
    """Return those of the steps `wide_indices` that only separate tight clusters of bins.

    Many slightly shifted exposures give such clusters, and the steps between them are not gaps.
    Step i runs from `centre[i]` to `centre[i + 1]`.
    """
    if len(wide_indices) <= _NEIGHBOUR_COUNT:
        return wide_indices[:0]
    wide_steps = centre[wide_indices + 1] - centre[wide_indices]
    cluster_starts = centre[np.append(0, wide_indices + 1)]
    cluster_stops = centre[np.append(wide_indices, -1)]
    cluster_widths = cluster_stops - cluster_starts
    is_regular = wide_steps <= _GAP_RATIO * _compute_typical_steps(wide_steps)
    is_wider_than_clusters = np.maximum(cluster_widths[:-1], cluster_widths[1:]) < wide_steps
    return wide_indices[is_regular & is_wider_than_clusters]


def _compute_overlaps(
    lower: Array, upper: Array, bin_lower: Array, bin_upper: Array, density_power: int
) -> sparse.csr_array:
    """Return the measure of each interval's intersection with each bin, (n_intervals, n_bins).

    The intervals run from `lower` to `upper`, and the sorted, disjoint bins from `bin_lower` to
    `bin_upper`. `density_power` selects the measure, as in `Grid.build_overlap_matrix`.
    """
    first_bin = np.searchsorted(bin_upper, lower, side="right")
    bin_counts = np.maximum(np.searchsorted(bin_lower, upper, side="left") - first_bin, 0)
    row_starts = np.append(0, np.cumsum(bin_counts))
    rows = np.repeat(np.arange(len(lower)), bin_counts)
    columns = np.arange(row_starts[-1]) - row_starts[rows] + first_bin[rows]
    start = np.maximum(lower[rows], bin_lower[columns])
    stop = np.minimum(upper[rows], bin_upper[columns])
    if density_power == 0:
        measure = np.log(stop / start)
    else:
        measure = np.abs(stop**density_power - start**density_power)
    return sparse.csr_array((measure, columns, row_starts), shape=(len(lower), len(bin_lower)))
