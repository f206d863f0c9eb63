"""Simulate stars hotter than those of a training set, as outliers for its novelty detector.

A reddened hot star has the colour of a cool one, and would be assigned its temperature. Each
simulated star is a real spectrum (the donor) times the ratio of a hot model to the donor's model.
It keeps the instrument's systematics and noise, so the detector can separate it from the training
set only by the features of a hot star.
"""

import astropy.units as u
import numpy as np
from numpy.random import Generator
from scipy.ndimage import gaussian_filter1d
from scipy.spatial import KDTree

from .._utils.validation import Array
from ..spectra.atmospheres import LABEL_DISTANCE_WEIGHTS, get_label_array
from ..spectra.container import Spectra
from ..spectra.model_library import library

_DEFAULT_LABELS = (0, 4, 0)  # replace an unknown Teff, log g and [M/H]
_MIN_VALID_TEFF = 1000
_DONOR_FRACTION = 0.2  # the hottest stars of the training set are the donors
# In log10 Teff above the hottest training star.
_MIN_LOG_TEFF_EXCESS = 0.008
_NEAR_LOG_TEFF_EXCESS = 0.075
_REDDENED_FRACTION = 0.7
# In samples. Several are used, because the instrument's resolution is unknown.
_SMOOTHING_SIGMAS = (1.5, 2, 3, 4)


def simulate_hot_stars(
    values: Array, labels: Array, nm: Array, count: int, rng: Generator
) -> Array:
    """Return spectra like the rows of `values`, but of hotter stars.

    Parameters
    ----------
    values : ndarray of shape (stars, samples)
        The flux of the training set.
    labels : ndarray of shape (stars, 3)
        Teff in K, log g and [M/H], with NaN where unknown.
    nm : ndarray of shape (samples,)
        The wavelengths of `values`.
    count : int
        The number of spectra to simulate.
    rng : numpy.random.Generator
        The source of randomness.

    Returns
    -------
    ndarray of shape (count, samples) or (0, samples)
        Empty if no star has a Teff, if the library has no hotter model, or if the library covers
        less than half of `nm`.
    """
    star_labels = np.where(np.isfinite(labels), labels, _DEFAULT_LABELS)
    rows_with_teff = np.flatnonzero(star_labels[:, 0] > _MIN_VALID_TEFF)
    if not len(rows_with_teff):
        return values[:0]
    star_labels[:, 0] = np.log10(star_labels[:, 0].clip(1))
    log_teff = star_labels[rows_with_teff, 0]

    models = library()
    model_labels = get_label_array(models.meta)
    model_weights = _compute_model_weights(model_labels, log_teff.max())
    is_covered = (nm > models.grid.centre[0]) & (nm < models.grid.centre[-1])
    covered_nm = np.unique(nm[is_covered])
    if 2 * len(covered_nm) < len(np.unique(nm)) or not model_weights.any():
        return values[:0]

    is_donor = log_teff >= np.quantile(log_teff, 1 - _DONOR_FRACTION)
    donor_rows = rng.choice(rows_with_teff[is_donor], count)
    model_tree = KDTree(model_labels * LABEL_DISTANCE_WEIGHTS)
    _, donor_model_rows = model_tree.query(star_labels[donor_rows] * LABEL_DISTANCE_WEIGHTS)
    hot_models = _draw_reddened_models(models, model_weights, count, rng)
    ratio = _compute_smoothed_ratio(hot_models, models[donor_model_rows], covered_nm)
    # Wavelengths outside the library's range take the ratio at its nearest end.
    columns = np.searchsorted(covered_nm, nm).clip(0, len(covered_nm) - 1)
    return values[donor_rows] * ratio[:, columns]


def _compute_model_weights(model_labels: Array, max_log_teff: float) -> Array:
    """Return each model's sampling weight, which is 0 unless it is hotter than `max_log_teff`."""
    log_teff, _, mh = model_labels.T
    excess = log_teff - max_log_teff
    # The models just above the training set's range are the hardest to separate from it.
    teff_weight = np.where(excess < _NEAR_LOG_TEFF_EXCESS, 2, 1)
    metallicity_weight = np.where(abs(mh) < 1, 1, 0.3)  # hot metal-poor stars are rare
    return np.where(excess > _MIN_LOG_TEFF_EXCESS, teff_weight * metallicity_weight, 0)


def _draw_reddened_models(models: Spectra, weights: Array, count: int, rng: Generator) -> Spectra:
    """Return `count` of the `models`, sampled by `weights`, with E(B-V) from 0 to 3."""
    ebv = rng.exponential(0.8, count).clip(0, 3)
    is_reddened = rng.random(count) < _REDDENED_FRACTION
    rows = rng.choice(len(weights), count, p=weights / weights.sum())
    return models[rows].redden(np.where(is_reddened, ebv, 0))


def _compute_smoothed_ratio(hot_models: Spectra, donor_models: Spectra, nm: Array) -> Array:
    """Return `hot_models` / `donor_models` at `nm`. The rows cycle through the smoothing widths."""
    hot_flux = hot_models.resample(nm * u.nm).flux.value
    donor_flux = donor_models.resample(nm * u.nm).flux.value
    ratio = np.empty(hot_flux.shape)
    for first_row, sigma in enumerate(_SMOOTHING_SIGMAS):
        rows = slice(first_row, None, len(_SMOOTHING_SIGMAS))
        smoothed_hot_flux = gaussian_filter1d(hot_flux[rows], sigma)
        ratio[rows] = smoothed_hot_flux / gaussian_filter1d(donor_flux[rows], sigma)
    return ratio
