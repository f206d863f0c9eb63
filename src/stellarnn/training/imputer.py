"""Fitting the factor model from which a model draws missing samples."""

import math

import numpy as np

from .._core.infer.impute import IMPUTATION_COUNT
from .._utils.validation import Array
from ..model.imputer import Imputer
from .pca import compute_principal_components, remove_projection

# A larger training set is subsampled to about _MAX_VALUES values, but not below _MIN_ROWS rows.
_MAX_VALUES = 2_000_000
_MIN_ROWS = 500
_MAX_FACTORS = 40
_MIN_SAMPLES_PER_FACTOR = 3
_MIN_ROWS_PER_FACTOR = 4
_REWEIGHTING_PASSES = 2
_MIN_RMS_FLUX = 1e-3  # relative to the mean flux
_MIN_RELATIVE_NOISE = 1e-3  # relative to the root mean square flux of the sample


def fit_imputer(samples: Array, seed: int) -> Imputer:
    """Return a factor model of the training spectra `samples`, of shape (rows, samples).

    `seed` selects the fixed draws from the posterior of the factors.
    """
    stride = min(math.ceil(samples.size / _MAX_VALUES), len(samples) // _MIN_ROWS)
    flux = samples[:: max(stride, 1)].astype(float)
    flux /= np.abs(flux).mean(axis=1, keepdims=True)
    rms_flux = np.sqrt(np.mean(flux**2, axis=0)).clip(_MIN_RMS_FLUX)
    row_count, sample_count = flux.shape
    factor_count = min(
        _MAX_FACTORS, sample_count // _MIN_SAMPLES_PER_FACTOR, row_count // _MIN_ROWS_PER_FACTOR
    )

    # `gain` is the inverse of each sample's noise. Each pass estimates that noise from the residual
    # of the factors that the previous gain gives.
    gain = 1 / rms_flux
    for _ in range(_REWEIGHTING_PASSES):
        flux /= _compute_weighted_level(flux, gain, rms_flux)
        weighted_flux = flux * gain
        basis, _ = compute_principal_components(weighted_flux, factor_count)
        residual = remove_projection(basis, weighted_flux)
        noise = np.sqrt(np.mean(residual**2, axis=0)) / gain
        gain = 1 / np.maximum(noise, _MIN_RELATIVE_NOISE * rms_flux)

    flux /= _compute_weighted_level(flux, gain, rms_flux)
    basis, amplitudes = compute_principal_components(flux * gain, factor_count)
    draws = np.random.default_rng(seed).normal(size=(IMPUTATION_COUNT, len(amplitudes)))
    draws[0] = 0  # the first imputation is the posterior mean
    return Imputer(
        gain=np.ascontiguousarray(gain, np.float32),
        level=np.ascontiguousarray(np.abs(flux).mean(axis=0) * gain, np.float32),
        basis=np.ascontiguousarray(basis * amplitudes, np.float32),
        draws=np.ascontiguousarray(draws, np.float32),
    )


def _compute_weighted_level(flux: Array, gain: Array, rms_flux: Array) -> Array:
    """Return the level of each row of `flux` relative to `rms_flux`, with shape (rows, 1).

    Each sample is weighted by its `gain`, so that noisy samples count less.
    """
    return (np.abs(flux) * gain).sum(axis=1, keepdims=True) / (rms_flux * gain).sum()
