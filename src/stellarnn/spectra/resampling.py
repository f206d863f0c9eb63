"""Flux-conserving resampling, and Gaussian smoothing to a lower resolution.

Both are sparse linear operators: a `build_*` function returns one, and `apply_operator` applies it.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np
from scipy import sparse

from .._core.sim.resample import resample_spectra
from .._utils.threads import choose_thread_count
from .._utils.validation import Array, as_contiguous
from .grid import MIN_DENOMINATOR, Grid, format_range, normalize_rows

# Good samples must cover half of a new bin. The margin allows for rounding errors.
MIN_COVERAGE = 0.499
# SciPy's sparse product transposes its dense operand, which is fastest if that fits in the cache.
_VALUES_PER_CHUNK = 1 << 17
_COST_PER_WEIGHT = 10  # in the operations that `choose_thread_count` counts
SIGMA_PER_FWHM = 0.42466  # 1 / sqrt(8 ln 2)
_GAUSSIAN_CELL_EDGES = np.linspace(-3, 3, 25)  # in σ; the Gaussian is constant within each cell
_MIN_WAVELENGTH_NM = 1e-3  # keeps the edges of a very wide Gaussian positive


class ResamplingOperator(NamedTuple):
    """A linear map from the samples of one grid to those of another."""

    matrix: sparse.csr_array  # (n_new, n_old); each row holds the weights of a mean
    coverage: Array  # (n_new,): the fraction of each new sample that the old bins cover


@lru_cache(maxsize=16)
def build_bin_weights(old_grid: Grid, new_grid: Grid, density_power: int) -> ResamplingOperator:
    """Return the operator that averages samples on `old_grid` over the bins of `new_grid`.

    `density_power`, from `get_density_power`, selects the measure that conserves the integral.
    """
    old_start = old_grid.lower[0]
    old_stop = old_grid.upper[-1]
    lower = new_grid.lower.clip(old_start, old_stop)
    upper = new_grid.upper.clip(old_start, old_stop)
    is_inside = (new_grid.centre >= old_start) & (new_grid.centre <= old_stop)
    covered_nm = old_grid.build_overlap_matrix(lower, upper).sum(axis=1)
    coverage = np.where(is_inside, covered_nm, 0) / np.maximum(upper - lower, MIN_DENOMINATOR)
    bin_means = normalize_rows(old_grid.build_overlap_matrix(lower, upper, density_power))
    return ResamplingOperator(bin_means[new_grid.bin_index], coverage[new_grid.bin_index])


def build_smoothing_weights(old_grid: Grid, nm: Array, fwhm: Array) -> ResamplingOperator:
    """Return the operator that smooths samples on `old_grid` to `fwhm` nm at wavelengths `nm`.

    The input is assumed to have a FWHM of two bins already, which is subtracted in quadrature. The
    Gaussian's FWHM is at least one bin.
    """
    bin_width = np.interp(nm, old_grid.centre, old_grid.upper - old_grid.lower)
    sigma = SIGMA_PER_FWHM * np.sqrt(np.maximum(fwhm**2 - (2 * bin_width) ** 2, bin_width**2))

    edges = _GAUSSIAN_CELL_EDGES
    cell_centres = (edges[1:] + edges[:-1]) / 2
    gaussian = np.exp(-0.5 * cell_centres**2)
    cell_width_nm = sigma[:, None] * (edges[1] - edges[0])
    weights_per_nm = gaussian / gaussian.sum() / cell_width_nm
    edges_nm = (nm[:, None] + sigma[:, None] * edges).clip(_MIN_WAVELENGTH_NM)

    # Integrate the flux over every cell, and then sum the weighted cells of each new sample.
    cell_integrals = old_grid.build_overlap_matrix(
        edges_nm[:, :-1].ravel(), edges_nm[:, 1:].ravel()
    )
    row_starts = np.arange(len(nm) + 1) * len(cell_centres)
    cell_sums = sparse.csr_array(
        (weights_per_nm.ravel(), np.arange(weights_per_nm.size), row_starts)
    )
    integrals = sparse.csr_array(cell_sums @ cell_integrals)
    return ResamplingOperator(normalize_rows(integrals), coverage=integrals.sum(axis=1))


def resample_flux(
    old_grid: Grid,
    new_grid: Grid,
    density_power: int,
    flux: Array,
    error: Array | None,
    mask: Array | None,
) -> tuple[Array, Array | None]:
    """Return `flux` and `error` averaged over the bins of `new_grid`, as by `apply_operator`.

    Raise ValueError if `new_grid` extends beyond `old_grid`.
    """
    start, stop = new_grid.centre[[0, -1]]
    if start < old_grid.lower[0] or stop > old_grid.upper[-1]:
        raise ValueError(
            f"cannot resample to {format_range(start, stop)}: "
            f"the spectra cover only {old_grid.format_coverage()}"
        )
    operator = build_bin_weights(old_grid, new_grid, density_power)
    return apply_operator(old_grid, operator, flux, error, mask)


def apply_operator(
    old_grid: Grid,
    operator: ResamplingOperator,
    flux: Array,
    error: Array | None,
    mask: Array | None,
    threads: int | None = None,
) -> tuple[Array, Array | None]:
    """Return the new flux and error, (n, n_new), computed on at most `threads` threads.

    `flux`, `error` and `mask` are (n, n_old) on `old_grid`. Masked samples are left out of the
    means. A new sample is NaN if good samples cover less than MIN_COVERAGE of it.
    """
    thread_count = choose_thread_count(_COST_PER_WEIGHT * len(flux) * operator.matrix.nnz, threads)
    is_uncovered = operator.coverage < MIN_COVERAGE

    def run_kernel(values: Array, in_quadrature: bool) -> Array:
        result = resample_spectra(operator.matrix, values, in_quadrature, thread_count)
        result[:, is_uncovered] = np.nan
        return result

    new_flux = run_kernel(flux, in_quadrature=False)
    new_error = None if error is None else run_kernel(as_contiguous(error), in_quadrature=True)
    if mask is None:
        return new_flux, new_error

    # The kernel ignores the mask, so recompute the rows that have masked samples. The temporary
    # arrays are transposed: (n_samples, n_rows).
    masked_rows = np.flatnonzero(mask.any(axis=1))
    squared_matrix = operator.matrix.power(2)
    chunk_size = max(_VALUES_PER_CHUNK // flux.shape[1], 1)
    for start in range(0, len(masked_rows), chunk_size):
        rows = masked_rows[start : start + chunk_size]
        is_good = ~mask[rows].T
        weights = _compute_sample_weights(old_grid, is_good)
        good_fraction = operator.matrix @ weights
        good_fraction[good_fraction * operator.coverage[:, None] < MIN_COVERAGE] = np.nan
        weighted_flux = np.where(is_good, flux[rows].T, 0) * weights
        new_flux[rows] = (operator.matrix @ weighted_flux / good_fraction).T
        if error is not None and new_error is not None:
            weighted_error = np.where(is_good, error[rows].T, 0) * weights
            new_error[rows] = (np.sqrt(squared_matrix @ weighted_error**2) / good_fraction).T
    return new_flux, new_error


def _compute_sample_weights(grid: Grid, is_good: Array) -> Array:
    """Return a weight for each sample in `is_good`, (n_samples, n_rows).

    A bad sample gets 0. A good one gets 1, plus the weight of bad samples at the same wavelength.
    """
    good_fraction = (grid.bin_mean_matrix @ is_good.astype(np.float64))[grid.bin_index]
    return np.divide(1, good_fraction, out=np.zeros(good_fraction.shape), where=is_good)
