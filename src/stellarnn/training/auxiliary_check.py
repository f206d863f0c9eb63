"""Fitting the check that a star's auxiliary inputs are consistent with its spectrum."""

from dataclasses import replace

import numpy as np

from .._core.infer.auxiliary_inputs import PROBABILITY_FLOOR
from .._core.net.ensemble import predict_ensemble
from .._utils.validation import Array
from ..model.auxiliary_inputs import AuxiliaryInputCheck
from ..model.feature_layout import FeatureLayout
from ..model.inputs import InputArrays
from ..model.model import Model
from .preprocessing import compute_features

_FALSE_ALARM_RATE = 0.004  # the fraction of held-out stars whose valid inputs may be flagged
# The lowest thresholds, in standard deviations of the output without the auxiliary inputs.
_MIN_REGRESSOR_SHIFT = 1.5
_MIN_CLASSIFIER_SHIFT = 3.0
# The highest threshold, as a multiple of the 90th percentile of the shifts. It is needed because a
# few held-out stars may have wrong inputs.
_MAX_RELATIVE_SHIFT = 2.7
_RANGE_MARGIN = 0.15  # as a fraction of an input's range


def fit_auxiliary_check(model: Model, training: InputArrays, held_out: InputArrays) -> Model:
    """Set `Model.auxiliary_check`, if the model has auxiliary inputs.

    `training` gives the range of each input, and `held_out` how far valid ones shift the output.
    """
    input_count = len(model.input.auxiliary)
    if input_count == 0:
        return model
    layout = model.feature_layout
    row_without_inputs = np.ones((1, model.input.column_count))
    row_without_inputs[:, -input_count:] = np.nan
    [missing_features] = compute_features(model.steps, InputArrays(row_without_inputs))

    training_values = compute_features(model.steps, training)[:, layout.auxiliary_values]
    values = np.vstack([training_values, missing_features[layout.auxiliary_values]])
    margin = _RANGE_MARGIN * np.ptp(values, axis=0) + 1e-3
    shifts = _compute_output_shifts(model, held_out, layout, missing_features)
    check = AuxiliaryInputCheck(
        missing=np.array(missing_features[layout.auxiliary], np.float32),
        low=np.array(values.min(axis=0) - margin, np.float32),
        high=np.array(values.max(axis=0) + margin, np.float32),
        max_shift=np.array(_choose_max_shift(model, shifts), np.float32),
    )
    return replace(model, auxiliary_check=check)


def _compute_output_shifts(
    model: Model, rows: InputArrays, layout: FeatureLayout, missing_features: Array
) -> Array:
    """Return how far the auxiliary inputs move each output, in standard deviations without them."""
    mlp = model.committee.build_mlp()
    weights = model.committee.weights
    temperature = model.classes.temperature if model.classes else 1
    features = compute_features(model.steps, rows)
    mean_with_inputs, _ = predict_ensemble(mlp, weights, features, 1, temperature)

    features[:, layout.auxiliary] = missing_features[layout.auxiliary]
    mean, variance = predict_ensemble(mlp, weights, features, 1, temperature)
    if model.classes:
        variance = mean + PROBABILITY_FLOOR
    return abs(mean_with_inputs - mean) / np.sqrt(variance)


def _choose_max_shift(model: Model, shifts: Array) -> Array:
    """Return each output's threshold, from the (rows, outputs) `shifts` of valid inputs."""
    false_alarm_rate_per_output = _FALSE_ALARM_RATE / shifts.shape[1]
    common_shift, rare_shift = np.quantile(shifts, [0.9, 1 - false_alarm_rate_per_output], axis=0)
    min_shift = _MIN_CLASSIFIER_SHIFT if model.classes else _MIN_REGRESSOR_SHIFT
    return np.minimum(rare_shift, _MAX_RELATIVE_SHIFT * common_shift).clip(min_shift)
