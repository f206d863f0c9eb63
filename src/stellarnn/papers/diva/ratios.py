"""Compare arrays of errors, in which unscored cells are NaN."""

import numpy as np

from ..._utils.validation import Array


def compute_ratios(errors: Array, baseline_errors: Array) -> Array:
    """Return `errors` / `baseline_errors`, or NaN where the baseline is zero or not scored."""
    ratios = np.full(baseline_errors.shape, np.nan)
    return np.divide(errors, baseline_errors, out=ratios, where=baseline_errors > 0)


def compute_geometric_mean(ratios: Array) -> float:
    """Return the geometric mean of the finite, positive `ratios`, or NaN if there are none."""
    valid_ratios = ratios[np.isfinite(ratios) & (ratios > 0)]
    if valid_ratios.size == 0:
        return np.nan
    return float(np.exp(np.log(valid_ratios).mean()))


def summarize_ratios(errors: Array, baseline_errors: Array) -> list[float]:
    """Return the geometric mean of the error ratios for each parameter, and then for all of them.

    Both arguments have shape (n_ranges, n_parameters).
    """
    ratios = compute_ratios(errors, baseline_errors)
    parameter_means = [compute_geometric_mean(column) for column in ratios.T]
    return [*parameter_means, compute_geometric_mean(ratios)]
