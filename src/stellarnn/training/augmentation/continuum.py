"""Multiplying rows by smooth curves: an instrument's response, or a fitted continuum.

`legendre_basis` is always (samples, degrees), as `build_legendre_basis` returns it.
"""

import numpy as np
from numpy.random import Generator

from ..._utils.validation import Array
from ...model.inputs import InputArrays
from .level import multiply_by_exp, normalize_flux

_FLUX_FLOOR = np.float32(0.01)  # of the level; keeps the logarithm finite at zero flux
_TYPICAL_RIPPLE_AMPLITUDE = 0.008  # root mean square, in ln flux
_MIN_RIPPLE_PERIOD_NM = 12


def flatten_continuum(legendre_basis: Array, rows: InputArrays, rng: Generator) -> InputArrays:
    """Divide each row by a polynomial fit of random degree, and return it at a level of 1."""
    return multiply_by_exp(rows, -_fit_log_continuum(legendre_basis, rows, rng))


def randomize_continuum(legendre_basis: Array, rows: InputArrays, rng: Generator) -> InputArrays:
    """Flatten half of the rows, and multiply all by a random response.

    The response ranges from nearly constant to a variation of a factor of 10 or more.
    """
    row_count = len(rows.values)
    degrees = 1 + np.arange(legendre_basis.shape[1])
    is_flattened = rng.random(row_count) < 0.5
    coefficients = rng.normal(0, 1.6 / degrees**1.2, (row_count, len(degrees)))
    strength = rng.random((row_count, 1)) ** 1.5
    coefficients *= strength
    log_response = coefficients.astype(np.float32) @ legendre_basis.T.astype(np.float32)
    log_response[is_flattened] -= _fit_log_continuum(legendre_basis, rows.take(is_flattened), rng)
    return multiply_by_exp(rows, log_response)


def add_ripples(wavelength_nm: Array, rows: InputArrays, rng: Generator) -> InputArrays:
    """Multiply rows by the fine structure of a response, which no calibration removes.

    The ripples are a random cosine series over `wavelength_nm`. The result has no errors.
    """
    span_nm = wavelength_nm.max() - wavelength_nm.min()
    position = ((wavelength_nm - wavelength_nm.min()) / span_nm).astype(np.float32)
    stop_order = max(2 * span_nm / _MIN_RIPPLE_PERIOD_NM, 6)
    orders = np.arange(4, stop_order, dtype=np.float32)[:, None]
    waves = np.cos(np.pi * orders * position) / orders**0.7
    total_rms = np.sqrt(np.sum(waves**2) / len(wavelength_nm))
    waves = (waves / total_rms).astype(np.float32)

    row_count = len(rows.values)
    amplitudes = rng.standard_normal((row_count, len(waves)), np.float32)
    amplitudes *= _TYPICAL_RIPPLE_AMPLITUDE * rng.lognormal(0, 0.8, (row_count, 1))
    return InputArrays(rows.values * np.exp(amplitudes @ waves))


def _fit_log_continuum(legendre_basis: Array, rows: InputArrays, rng: Generator) -> Array:
    """Return a least-squares polynomial for each row's ln flux, with a random degree per row."""
    sample_count, max_degree = legendre_basis.shape
    polynomials = np.column_stack([np.ones(sample_count), legendre_basis])
    orthonormal_basis = np.linalg.qr(polynomials).Q.astype(np.float32)
    log_flux = np.log(np.abs(normalize_flux(rows.values)) + _FLUX_FLOOR)
    coefficients = log_flux @ orthonormal_basis
    degrees = rng.integers(max_degree // 3, max_degree + 1, (len(coefficients), 1))
    is_used = np.arange(orthonormal_basis.shape[1]) <= degrees
    return (coefficients * is_used) @ orthonormal_basis.T
