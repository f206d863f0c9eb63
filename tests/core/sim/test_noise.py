"""Test the noise kernel and the Poisson generator behind it."""

import os

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from scipy import stats
from support import run_python

import stellarnn as snn
from stellarnn._core.sim.poisson import MIN_REJECTION_MEAN

pytestmark = pytest.mark.kernel

DRAW_COUNT = 4_000_000
# The edges of histogram bins that reach far into both tails.
LOWER_QUANTILES = np.r_[np.logspace(-5.5, -2, 8), np.linspace(0.02, 0.5, 25)]
QUANTILES = np.r_[LOWER_QUANTILES, 1 - LOWER_QUANTILES[-2::-1]]
MEANS_AT_METHOD_BOUNDARY = [MIN_REJECTION_MEAN + offset for offset in (-1e-9, 0, 0.5)]


def assert_distribution(draws, edges, cdf):
    """Assert that the histogram of `draws` between `edges` is consistent with `cdf`."""
    counts = np.bincount(np.searchsorted(edges, draws), minlength=len(edges) + 1)
    expected = len(draws) * np.diff(np.r_[0, cdf(edges), 1])
    chi_squared = np.sum((counts - expected) ** 2 / expected)
    assert stats.chi2.sf(chi_squared, len(edges)) > 1e-4
    # The sum is insensitive to an error in a single tail bin, so test each bin too.
    assert (stats.poisson.sf(counts - 1, expected) > 1e-6).all()
    assert (stats.poisson.cdf(counts, expected) > 1e-6).all()


def assert_poisson(draws, mean):
    assert_array_equal(draws, np.round(draws))
    if mean < 1e7:
        poisson = stats.poisson(mean)
        edges = poisson.ppf(QUANTILES)
        edges = np.unique(edges[poisson.sf(edges) > 1e-6])
        assert_distribution(draws, edges, poisson.cdf)
    else:
        # SciPy's Poisson tails fail here, and the skew is far too small for the draws to show.
        sigma = mean**0.5
        edges = np.round(mean + sigma * stats.norm.ppf(QUANTILES))
        assert_distribution(draws, edges, lambda k: stats.norm.cdf((k - mean + 0.5) / sigma))


@pytest.mark.parametrize(
    "mean", [0.01, 0.7, 3, 11.4, *MEANS_AT_METHOD_BOUNDARY, 100, 5432.1, 1e6, 1e12, 1e15]
)
def test_poisson_constant_mean_matches_distribution(mean):
    assert_poisson(snn.add_noise(np.full(DRAW_COUNT, mean), read_noise=0, seed=1), mean)


def test_poisson_mixed_means_match_distributions():
    means = [0.2, MIN_REJECTION_MEAN - 1, MIN_REJECTION_MEAN + 1, 9, 3000]
    draws = snn.add_noise(np.tile(means, (DRAW_COUNT // 4, 1)), read_noise=0)
    for column, mean in zip(draws.T, means, strict=True):
        assert_poisson(column, mean)


def test_poisson_inversion_matches_oracle():
    means = np.linspace(0, MIN_REJECTION_MEAN - 0.1, 256)
    low_bits = [
        oracles.generate_philox_bits(seed=5, position=position, draw=1, family=1)[0]
        for position in range(len(means))
    ]
    uniform = (np.array(low_bits, np.uint64) >> np.uint64(12)) / 2**52
    expected = stats.poisson.ppf(uniform, means)
    assert_array_equal(snn.add_noise(means, read_noise=0, seed=5), expected)


def test_poisson_zero_mean_gives_zero():
    assert not snn.add_noise(np.zeros(10_000), read_noise=0).any()


def test_poisson_tiny_mean_gives_rare_counts():
    means = np.full(10**7, 1e-6)
    total = sum(snn.add_noise(means, read_noise=0, seed=seed).sum() for seed in range(5))
    assert 25 <= total <= 80  # 50 are expected


def test_poisson_huge_mean_randomises_last_bit():
    draws = snn.add_noise(np.full(10**6, 1e15, np.float64), read_noise=0)
    assert np.mean(draws % 2) == pytest.approx(0.5, abs=0.003)


def test_read_noise_matches_gaussian():
    draws = snn.add_noise(np.zeros(DRAW_COUNT), read_noise=2.5)
    assert_distribution(draws, 2.5 * stats.norm.ppf(QUANTILES), stats.norm(0, 2.5).cdf)


@pytest.mark.parametrize("mean", [0, 11.4, 1000])
def test_add_noise_pixels_uncorrelated(mean):
    draws = snn.add_noise(np.full(2**20, mean))
    default_read_variance = 4
    assert draws.var() == pytest.approx(mean + default_read_variance, rel=0.006)
    for values in (draws - mean, (draws - mean) ** 2 - draws.var()):
        autocovariance = np.fft.irfft(np.abs(np.fft.rfft(values)) ** 2)
        max_correlation = np.abs(autocovariance[1:2048]).max() / autocovariance[0]
        assert max_correlation < 5 / np.sqrt(len(draws))


@given(
    star_shape=st.sampled_from([(), (1,), (51,), (3, 171)]),
    split=st.integers(0, 40),
    threads=st.integers(1, 4),
)
def test_add_noise_invariant_to_chunks_and_threads(star_shape, split, threads):
    start = 10**12
    means = np.random.default_rng(0).exponential(30, (40, *star_shape))
    expected = snn.add_noise(means, seed=3, start=start, threads=1)
    head = snn.add_noise(means[:split], seed=3, start=start, threads=threads)
    tail = snn.add_noise(means[split:], seed=3, start=start + split, threads=threads)
    assert_array_equal(np.concatenate([head, tail]), expected)


def test_add_noise_matches_baseline_instruction_set():
    code = "import numpy as np, stellarnn as snn; print(*snn.add_noise(np.arange(5000) / 50))"
    baseline = run_python(code, env=os.environ | {"STELLARNN_ISA": "baseline"}).split()
    assert_allclose(snn.add_noise(np.arange(5000) / 50), np.float64(baseline), atol=1e-4)
