import numpy as np
from numpy.testing import assert_allclose

from stellarnn.diva.forecast.likelihood import (
    compute_log_likelihood,
    compute_paired_log_likelihood,
)


def test_log_likelihoods_match_weighted_least_squares():
    rng = np.random.default_rng(0)
    counts, weights = rng.uniform(1, 2, (2, 1, 20))
    templates = rng.uniform(1, 2, (3, 20))
    best_scales = (weights * counts * templates).sum(axis=1) / (weights * templates**2).sum(axis=1)
    expected = -0.5 * (weights * (counts - best_scales[:, None] * templates) ** 2).sum(axis=1)

    constant = 0.5 * (weights * counts**2).sum()
    assert_allclose(compute_log_likelihood(counts, weights, templates)[0] - constant, expected)
    assert_allclose(compute_paired_log_likelihood(counts, weights, templates[None])[0], expected)
