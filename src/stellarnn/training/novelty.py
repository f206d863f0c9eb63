"""Fitting the novelty detector, which flags spectra that are unlike the training set."""

import numpy as np

from .._utils.validation import Array
from ..model.feature_layout import FeatureLayout
from ..model.novelty import NoveltyDetector
from ..model.targets import NetworkWeights
from ..nn import Committee, Schedule

_MAX_TRAINING_FEATURE = 100  # in magnitude; the network is trained on clipped features
# With few held-out stars, a single unusual one would raise the threshold above every outlier.
_MAX_THRESHOLD = 5

# The fraction of held-out inliers that the bounds may flag, and that the spike bound may flag.
_BOUNDS_FALSE_ALARM_RATE = 0.002
_SPIKE_FALSE_ALARM_RATE = 0.003

_RANGE_QUANTILES = (0.0002, 0.9998)  # of the inliers; they define the range of a feature
_MIN_RANGE_WIDTH = 1e-3
_MIN_RELATIVE_MARGIN = 0.3  # as a fraction of the range of a feature
_SPIKE_MARGIN = 0.2  # in standard deviations of the spike feature
_NO_LOWER_BOUND = -1e5


def fit_novelty_detector(
    inliers: Array,
    outliers: Array,
    held_out_inliers: Array,
    layout: FeatureLayout,
    *,
    hidden_sizes: tuple[int, ...],
    schedule: Schedule,
    seed: int,
    precision: str,
    false_alarm_rate: float,
) -> NoveltyDetector:
    """Return a detector that separates `outliers` from `inliers`.

    Parameters
    ----------
    inliers, outliers : ndarray of shape (rows, features)
        The features that train the network. The inliers also give the range of each feature.
    held_out_inliers : ndarray of shape (rows, features)
        The features that set the network's threshold and the margins of the bounds.
    layout : FeatureLayout
        The layout of the features, which must include the residual and the spike.
    hidden_sizes : tuple of int
        The widths of the network's hidden layers.
    seed, precision
        As in `Committee`.
    schedule : Schedule
        The training schedule of the network.
    false_alarm_rate : float
        The fraction of `held_out_inliers` that the network may flag.
    """
    committee = Committee(
        hidden_sizes,
        members=1,
        activation="elu",
        loss="cross_entropy",
        seed=seed,
        scale_inputs=False,
        precision=precision,
    )
    examples = _build_balanced_examples(inliers, outliers)
    committee.anneal(lambda _epoch: examples, schedule)

    inlier_logit, outlier_logit = committee.networks[0].predict(held_out_inliers).T
    threshold = _compute_upper_quantile(outlier_logit - inlier_logit, false_alarm_rate)
    low, high = _fit_feature_bounds(inliers, held_out_inliers, layout)
    return NoveltyDetector(
        network=NetworkWeights.from_committee(committee),
        threshold=min(max(threshold, 0), _MAX_THRESHOLD),
        low=low,
        high=high,
    )


def _build_balanced_examples(inliers: Array, outliers: Array) -> tuple[Array, Array, Array]:
    """Return (features, one-hot labels, weights), with the same total weight for both classes."""
    features = np.vstack([inliers, outliers]).clip(-_MAX_TRAINING_FEATURE, _MAX_TRAINING_FEATURE)
    is_outlier = np.arange(len(features)) >= len(inliers)
    labels = np.column_stack([~is_outlier, is_outlier])
    weight = np.where(is_outlier, len(inliers) / len(outliers), 1)
    return features, labels, weight / weight.mean()


def _fit_feature_bounds(
    inliers: Array, held_out_inliers: Array, layout: FeatureLayout
) -> tuple[Array, Array]:
    """Return the lower and upper bound of each feature, as float32 arrays of shape (features,)."""
    low, high = np.quantile(inliers, _RANGE_QUANTILES, axis=0)
    width = np.maximum(high - low, _MIN_RANGE_WIDTH)
    # Only the components have a lower bound: less noise than in training is not a novelty.
    low[layout.components.stop :] = _NO_LOWER_BOUND

    relative_excess = np.maximum(held_out_inliers - high, low - held_out_inliers) / width
    relative_margin = _compute_upper_quantile(relative_excess.max(axis=1), _BOUNDS_FALSE_ALARM_RATE)
    margin = max(relative_margin, _MIN_RELATIVE_MARGIN) * width
    lower_bounds = (low - margin).astype(np.float32)
    upper_bounds = (high + margin).astype(np.float32)

    # The spike feature has a tighter bound, above which the model imputes the spiked sample.
    max_inlier_spike = max(
        _compute_upper_quantile(features[:, layout.spike], _SPIKE_FALSE_ALARM_RATE)
        for features in (inliers, held_out_inliers)
    )
    upper_bounds[layout.spike] = max_inlier_spike + _SPIKE_MARGIN
    return lower_bounds, upper_bounds


def _compute_upper_quantile(scores: Array, tail_fraction: float) -> float:
    """Return the score that at most `tail_fraction` of `scores` exceed."""
    return float(np.quantile(scores, 1 - tail_fraction, method="higher"))
