"""Detect spectra that are pure noise, by their autocorrelation.

The infrared models cannot do this: smoothing noise to the resolution of the LRS leaves a constant
flux, which is one of their classes.
"""

import numpy as np

from .._utils.validation import Array
from ..spectra.container import Spectra

_MIN_SIGNIFICANCE = 2.3  # of a signal's autocorrelation, in standard deviations for noise
_SAMPLES_PER_BLOCK = 1 << 17  # bounds the float64 copy of the flux to 1 MB
# The second test uses a lag of 1/40 of the spectrum's length, from 3 to 8 samples.
_SAMPLES_PER_LAG = 40
_MIN_LONG_LAG = 3
_MAX_LONG_LAG = 8
_MAX_NOISE_KURTOSIS = 5  # Gaussian noise has 3
_EPSILON = 1e-300  # avoids 0 / 0 for a constant spectrum


def detect_noise(spectra: Spectra) -> Array:
    """Return, with shape (stars,), whether a spectrum's samples are insignificantly correlated."""
    sample_count = len(spectra.wavelength)
    long_lag = min(sample_count // _SAMPLES_PER_LAG, _MAX_LONG_LAG)
    rows_per_block = max(_SAMPLES_PER_BLOCK // sample_count, 1)
    is_noise = np.empty(len(spectra), bool)
    for start in range(0, len(spectra), rows_per_block):
        rows = slice(start, start + rows_per_block)
        deviations, valid_count = _subtract_mean(spectra.flux.value[rows], spectra.mask[rows])
        is_noise[rows] = _is_uncorrelated(deviations, valid_count, long_lag)
    return is_noise


def _subtract_mean(flux: Array, mask: Array) -> tuple[Array, Array | int]:
    """Return `flux` minus each row's mean, with 0 where `mask` is set, and the valid counts."""
    deviations = flux.astype(float)
    valid_count: Array | int = flux.shape[1]
    if mask.any():
        deviations[mask] = 0
        valid_count = np.maximum(flux.shape[1] - mask.sum(axis=1), 1)
    row_sums = np.einsum("ij->i", deviations)  # faster than sum() for short rows
    deviations -= (row_sums / valid_count)[:, None]
    deviations[mask] = 0
    return deviations, valid_count


def _is_uncorrelated(deviations: Array, valid_count: Array | int, long_lag: int) -> Array:
    """Return whether each row of `deviations`, of shape (stars, samples), resembles noise."""
    sum_of_squares = np.vecdot(deviations, deviations)
    # The autocorrelation of white noise has the standard deviation 1 / sqrt(n).
    neighbour_products = _sum_lagged_products(deviations, lag=1)
    is_white_noise = neighbour_products * np.sqrt(valid_count) < _MIN_SIGNIFICANCE * sum_of_squares
    if long_lag < _MIN_LONG_LAG:
        return is_white_noise

    # Resampling correlates the noise of neighbouring samples, so a longer lag is tested too.
    # Bartlett's formula gives the standard deviation of the autocorrelation at that lag.
    correlation = neighbour_products / (sum_of_squares + _EPSILON)
    standard_deviation = np.sqrt((1 + 2 * correlation**2 + 2 * correlation**8) / valid_count)
    threshold = _MIN_SIGNIFICANCE * standard_deviation * sum_of_squares
    is_uncorrelated_at_long_lag = _sum_lagged_products(deviations, long_lag) < threshold

    # Narrow lines are uncorrelated at that lag as well, but they have a high kurtosis.
    squares = deviations**2
    fourth_moment = np.vecdot(squares, squares) * valid_count
    has_no_lines = fourth_moment < _MAX_NOISE_KURTOSIS * sum_of_squares**2
    return is_white_noise | (is_uncorrelated_at_long_lag & has_no_lines)


def _sum_lagged_products(deviations: Array, lag: int) -> Array:
    return np.vecdot(deviations[:, lag:], deviations[:, :-lag])
