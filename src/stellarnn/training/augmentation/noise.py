"""Adding noise to rows at a level of 1, and changing their stated errors.

An error of 0 means that the error is unknown.
"""

from functools import cache

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.random import Generator

from ..._utils.validation import Array
from ...model.inputs import InputArrays

_HIDDEN_ERROR_FRACTION = 0.12
_MIN_SNR = 10
_MAX_SNR = 1000
_MIN_DETECTOR_SNR = 7
_MAX_DETECTOR_SNR = 500
_NOISE_SHAPE_DEGREE = 3  # of the polynomial by which ln noise varies with wavelength
_STRAY_LIGHT = 0.007  # standard deviation, as a fraction of the level
# Convolution kernels by which resampling spreads noise to neighbouring samples.
_RESAMPLING_KERNELS = ([1], [0.1, 1, 0.1], [0.3, 0.9, 0.3], [0.7, 0.7])
_SERIES_LENGTH_PER_KERNEL = 1 << 18


def drop_errors_randomly(rows: InputArrays, rng: Generator) -> InputArrays:
    """Set the errors of some rows to 0, so that a model also learns input without errors."""
    assert rows.errors is not None
    keeps_errors = rng.random((len(rows.values), 1)) > _HIDDEN_ERROR_FRACTION
    return InputArrays(rows.values, np.where(keeps_errors, rows.errors, 0))


def add_noise(rows: InputArrays, rng: Generator) -> InputArrays:
    """Add Gaussian noise at a random S/N, and return its standard deviation as the errors.

    A row's noise is constant, or proportional to the flux or to its square root.
    """
    per_row = (len(rows.values), 1)
    log_snr = rng.uniform(np.log(_MIN_SNR), np.log(_MAX_SNR), per_row)
    noise_level = np.exp(-log_snr).astype(np.float32)
    exponent = rng.choice(np.array([0, 0.5, 1], np.float32), per_row)
    errors = noise_level * np.maximum(np.abs(rows.values), np.float32(1e-6)) ** exponent
    noise = errors * rng.standard_normal(errors.shape, np.float32)
    return InputArrays(rows.values + noise, errors)


def add_noise_to_half(rows: InputArrays, rng: Generator) -> InputArrays:
    """Apply `add_noise` to half of the rows, since rows without errors may be noiseless models."""
    is_noisy = rng.random(len(rows.values)) < 0.5
    noisy_rows = add_noise(InputArrays(rows.values[is_noisy]), rng)
    values = rows.values.copy()
    values[is_noisy] = noisy_rows.values
    errors = np.zeros_like(rows.values)
    errors[is_noisy] = noisy_rows.errors
    return InputArrays(values, errors)


def add_detector_noise(legendre_basis: Array, rows: InputArrays, rng: Generator) -> InputArrays:
    """Add a spectrograph's noise and stray light, and return rows without errors.

    The noise is that of the source's and the sky's photons. It varies smoothly with wavelength,
    along `legendre_basis`, (samples, degrees), and may be correlated between neighbouring samples.
    """
    row_count, sample_count = rows.values.shape
    snr_ratio = _MAX_DETECTOR_SNR / _MIN_DETECTOR_SNR
    snr = _MIN_DETECTOR_SNR * snr_ratio ** rng.beta(2, 1.5, (row_count, 1))
    sky_fraction = rng.random((row_count, 1), np.float32) ** 3

    # The arithmetic is in place, because this runs on every version of a training set.
    variance = np.abs(rows.values)
    variance *= 1 - sky_fraction
    variance += sky_fraction
    sigma = np.sqrt(variance, out=variance)
    sigma *= _draw_noise_scale(legendre_basis, snr, rng)

    # Drawing normal deviates is the slowest step, so each row takes a window of one long series.
    windows = sliding_window_view(_build_noise_series(), sample_count)
    noise = np.multiply(sigma, windows[rng.integers(len(windows), size=row_count)], out=sigma)
    values = np.add(noise, rows.values, out=noise)
    values += _STRAY_LIGHT * rng.standard_normal((row_count, 1), np.float32)
    return InputArrays(values)


def _draw_noise_scale(legendre_basis: Array, snr: Array, rng: Generator) -> Array:
    """Return 1 / `snr`, (rows, 1), times a random smooth curve for each row: (rows, samples)."""
    sample_count = len(legendre_basis)
    shape_coefficients = rng.normal(0, 0.3, (len(snr), _NOISE_SHAPE_DEGREE))
    coefficients = np.column_stack([shape_coefficients, -np.log(snr)]).astype(np.float32)
    # A short spectrum has fewer polynomials than that degree; `resize` then repeats them.
    polynomials = legendre_basis[:, :_NOISE_SHAPE_DEGREE].T
    polynomials = np.resize(polynomials, (_NOISE_SHAPE_DEGREE, sample_count))
    shapes = np.column_stack([polynomials.T, np.ones(sample_count)])
    return np.exp(coefficients @ shapes.T.astype(np.float32))


@cache
def _build_noise_series() -> Array:
    """Return one long float32 series of white noise, with a section for each resampling kernel."""
    shape = (len(_RESAMPLING_KERNELS), _SERIES_LENGTH_PER_KERNEL)
    white_noise = np.random.default_rng(0).standard_normal(shape)
    sections = [
        np.convolve(section, np.asarray(kernel), "same")
        for section, kernel in zip(white_noise, _RESAMPLING_KERNELS, strict=True)
    ]
    return np.concatenate(sections, dtype=np.float32)
