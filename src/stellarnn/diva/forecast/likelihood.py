"""The likelihood of noiseless templates, for observations of unknown brightness."""

import numpy as np

from ..._utils.validation import Array
from ..observations import Observations

_EPSILON = 1e-30  # prevents a division by zero for a template without flux


def stack_counts(observations: Observations) -> Array:
    """Return the DISPI followed by any bands, with shape (n_stars, n_values)."""
    if observations.uv is None:
        return observations.dispi
    return np.hstack([observations.dispi, observations.uv])


def stack_variances(observations: Observations) -> Array:
    """Return the variances of `stack_counts`."""
    if observations.uv_variance is None:
        return observations.variance
    return np.hstack([observations.variance, observations.uv_variance])


def compute_log_likelihood(counts: Array, weights: Array, templates: Array) -> Array:
    """Return −χ² / 2 of every star against every template, up to a constant per star.

    Each template is scaled to fit the star best. A negative best scale gives a negative result.

    Parameters
    ----------
    counts, weights : ndarray, shape (n_stars, n_values)
        The observed values, and their inverse variances.
    templates : ndarray, shape (n_templates, n_values)

    Returns
    -------
    ndarray, shape (n_stars, n_templates)
    """
    weights = weights.astype(np.float64)
    templates = templates.astype(np.float64, copy=False)

    # The result is c |c| / (2 n), for the weighted cross product c and the weighted squared norm n.
    # It is computed in place, since the matrices are large.
    numerator = (weights * counts) @ templates.T
    numerator *= np.abs(numerator)
    denominator = weights @ (templates**2).T
    denominator *= 2
    denominator += _EPSILON
    numerator /= denominator
    return numerator


def compute_paired_log_likelihood(counts: Array, weights: Array, templates: Array) -> Array:
    """Return −χ² / 2 of each star against a separate set of templates, each at its best scale.

    Unlike `compute_log_likelihood`, this sums the residuals, so float32 is accurate at any S/N.

    Parameters
    ----------
    counts, weights : ndarray, shape (n_stars, n_values)
        The observed values, and their inverse variances.
    templates : ndarray, shape (n_stars, n_templates, n_values)
        This array is overwritten.

    Returns
    -------
    ndarray, shape (n_stars, n_templates)
    """
    inverse_sigma = np.sqrt(weights)[:, None]
    whitened_counts = counts[:, None] * inverse_sigma
    templates *= inverse_sigma
    squared_norms = np.vecdot(templates, templates) + _EPSILON
    best_scale = np.vecdot(templates, whitened_counts).clip(0) / squared_norms
    templates *= best_scale[..., None]
    residuals = np.subtract(templates, whitened_counts, out=templates)
    return -0.5 * np.vecdot(residuals, residuals)
