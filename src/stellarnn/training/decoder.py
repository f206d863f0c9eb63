"""Fitting the decoder, which maps a model's estimates back to the expected spectrum."""

import numpy as np

from .._utils.validation import Array
from ..model.continuum_basis import build_legendre_basis
from ..model.decoder import Decoder
from ..model.targets import NetworkWeights
from ..nn import Committee, Schedule
from .pca import compute_principal_components

# A larger training set is subsampled to about _MAX_VALUES values, but not below _MIN_ROWS rows.
_MAX_VALUES = 2_000_000
_MIN_ROWS = 1000
_MAX_COMPONENTS = 32
_MIN_ROWS_PER_COMPONENT = 4
_NUISANCE_COUNT = 2

# asinh(flux / softening) is close to a logarithm above the softening, and linear below.
_MEDIAN_FLUX_PER_SOFTENING = 10
_MIN_MEDIAN_FLUX = 1e-3
_MIN_ESTIMATE_STD = 1e-20

_HIDDEN_WIDTHS = (48, 48)
_TARGET_STEP_COUNT = 3000  # optimiser steps, which determine the number of epochs
_MIN_EPOCHS = 5
_MAX_EPOCHS = 300
_BATCH_SIZE = 64
_LEARNING_RATE = 0.01


def fit_decoder(estimates: Array, flux: Array, wavelength_nm: Array, seed: int) -> Decoder:
    """Return a decoder that predicts `flux` from `estimates`.

    Parameters
    ----------
    estimates : ndarray of shape (stars, outputs)
        A model's estimates or class probabilities. Stars with only NaN are left out.
    flux : ndarray of shape (stars, samples)
        The spectra of those stars, normalised to a level of 1.
    wavelength_nm : ndarray of shape (samples,)
        The wavelengths, or the pixel numbers for a model of observations.
    seed : int
        The seed of the network.
    """
    row_indices = np.flatnonzero(np.isfinite(estimates).any(axis=1))
    stride = min(flux.size // _MAX_VALUES, len(row_indices) // _MIN_ROWS)
    row_indices = row_indices[:: max(stride, 1)]
    estimates = estimates[row_indices]
    flux = flux[row_indices]

    softening = np.median(abs(flux), axis=0).clip(_MIN_MEDIAN_FLUX) / _MEDIAN_FLUX_PER_SOFTENING
    asinh_flux = np.arcsinh(flux / softening)
    mean = asinh_flux.mean(axis=0)
    component_count = min(_MAX_COMPONENTS, len(flux) // _MIN_ROWS_PER_COMPONENT)
    basis, _ = compute_principal_components(asinh_flux - mean, component_count)

    offset = np.nanmean(estimates, axis=0)
    gain = 1 / np.nanstd(estimates, axis=0).clip(_MIN_ESTIMATE_STD)
    inputs = np.nan_to_num((estimates - offset) * gain)
    committee = _train_network(inputs, (asinh_flux - mean) @ basis, seed)
    network = NetworkWeights.from_committee(committee)
    # The network predicts standardised coefficients, so `mean` and `basis` absorb their scaling.
    mean = mean + basis @ committee.y_scaling.offset
    basis = basis * committee.y_scaling.scale

    residual = asinh_flux - mean - network.predict_mean(inputs) @ basis.T
    nuisance = _fit_nuisance_curves(residual, wavelength_nm)
    return Decoder(
        network=network,
        offset=np.ascontiguousarray(offset, np.float32),
        gain=np.ascontiguousarray(gain, np.float32),
        basis=np.ascontiguousarray(basis, np.float32),
        mean=np.ascontiguousarray(mean, np.float32),
        softening=np.ascontiguousarray(softening, np.float32),
        nuisance=np.ascontiguousarray(nuisance, np.float32),
    )


def _train_network(inputs: Array, coefficients: Array, seed: int) -> Committee:
    """Return one network that maps `inputs`, (stars, outputs), to `coefficients`."""
    # The Laplace loss fits the median star, which a few reddened or peculiar stars do not shift.
    committee = Committee(
        _HIDDEN_WIDTHS, members=1, activation="elu", loss="laplace", seed=seed, scale_inputs=False
    )
    epochs = int(np.clip(_TARGET_STEP_COUNT * _BATCH_SIZE // len(inputs), _MIN_EPOCHS, _MAX_EPOCHS))
    examples = (inputs, coefficients)
    return committee.anneal(lambda _epoch: examples, Schedule(epochs, _LEARNING_RATE, _BATCH_SIZE))


def _fit_nuisance_curves(residual: Array, wavelength_nm: Array) -> Array:
    """Return the smooth curves, (samples, curves), that best explain `residual`, (stars, samples).

    The mean of each star's residual is removed first, since its level is fitted separately.
    """
    smooth_basis = np.linalg.qr(build_legendre_basis(wavelength_nm)).Q
    coefficients = (residual - residual.mean(axis=1, keepdims=True)) @ smooth_basis
    directions, _ = compute_principal_components(coefficients, _NUISANCE_COUNT)
    return smooth_basis @ directions
