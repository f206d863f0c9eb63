"""Simulate the line-spread function (LSF) and the pixels of a slit or fibre spectrograph."""

import numpy as np
from scipy.special import ndtr

from .._utils.validation import Array
from ..spectra.resampling import SIGMA_PER_FWHM

_MIN_SIGMA_IN_SAMPLES = 0.4
_MIN_WEIGHT = 1e-6
_BINS_PER_BLOCK = 48


def convolve_lsf(nm: Array, flux: Array, lower: Array, upper: Array, fwhm: Array | float) -> Array:
    """Convolve `flux` with a Gaussian LSF, and return its mean in each bin.

    Parameters
    ----------
    nm : ndarray of shape (samples,)
        Evenly spaced wavelengths. A bin outside their range gets the flux at the nearest end.
    flux : ndarray of shape (rows, samples)
        The spectra.
    lower, upper : ndarray of shape (bins,)
        The edges of the bins, in nm.
    fwhm : float or ndarray of shape (bins,)
        The full width at half maximum of the LSF, in nm.

    Returns
    -------
    ndarray of shape (rows, bins), float32
    """
    columns, weights = _compute_bin_weights(nm, lower, upper, fwhm)
    binned_flux = np.empty((len(flux), len(lower)), np.float32)
    # The weights form a band matrix. It is applied as dense blocks, which BLAS can multiply.
    for start in range(0, len(lower), _BINS_PER_BLOCK):
        bins = slice(start, start + _BINS_PER_BLOCK)
        samples, block = _build_dense_block(columns[bins], weights[bins])
        binned_flux[:, bins] = flux[:, samples] @ block.T
    return binned_flux


def _compute_bin_weights(
    nm: Array, lower: Array, upper: Array, fwhm: Array | float
) -> tuple[Array, Array]:
    """Return the indices of the samples near each bin, and their weights, both (bins, window)."""
    step = nm[1] - nm[0]
    sigma = np.maximum(SIGMA_PER_FWHM * fwhm, _MIN_SIGMA_IN_SAMPLES * step)
    sigma = np.broadcast_to(sigma, lower.shape)[:, None]
    centre = ((lower + upper) / 2).clip(nm[0], nm[-1])[:, None]
    half_width = ((upper - lower) / 2)[:, None]

    radius = int(np.max(half_width + 3 * sigma) / step) + 1
    columns = np.rint((centre - nm[0]) / step).astype(int) + np.arange(-radius, radius + 1)
    is_outside = (columns < 0) | (columns >= len(nm))
    columns = columns.clip(0, len(nm) - 1)

    # A sample's weight is the integral over the bin of a Gaussian centred on that sample.
    distance = nm[columns] - centre
    weights = ndtr((distance + half_width) / sigma) - ndtr((distance - half_width) / sigma)
    weights[is_outside] = 0
    normalized_weights = weights / weights.sum(axis=1, keepdims=True)
    return columns, np.where(weights > _MIN_WEIGHT, normalized_weights, 0)


def _build_dense_block(columns: Array, weights: Array) -> tuple[slice, Array]:
    """Return the range of samples that `columns` spans, and the (bins, samples) matrix for it."""
    start, stop = columns.min(), columns.max() + 1
    block = np.zeros((len(columns), stop - start), np.float32)
    bin_index, window_index = np.nonzero(weights)
    block[bin_index, columns[bin_index, window_index] - start] = weights[bin_index, window_index]
    return slice(start, stop), block
