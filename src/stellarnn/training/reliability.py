"""Classifiers that predict, from the committee's output, where an estimate is unreliable."""

from dataclasses import replace

import numpy as np

from .._core.net.ensemble import predict_ensemble
from .._utils.validation import Array
from ..model.inputs import InputArrays
from ..model.model import Model
from ..model.targets import NetworkWeights, ReliabilityClassifier
from ..nn import Committee, Schedule
from .batch import Batch
from .committee import get_first_layer
from .preprocessing import compute_features
from .scoring import compare_with_labels

_STEP_COUNT = 2500
_BATCH_SIZE = 256
_MIN_FAILURE_COUNT = 30  # with fewer failing examples, no classifier is trained

_MIN_PREDICTOR_COMPLETENESS = 0.9  # the fraction of stars with a label that may predict the others
# A star gets no estimate if its probability of having the label is below this times the typical.
_MAX_UNSUPPORTED_RATIO = 0.2
_MIN_EXPECTED_LABEL_COUNT = 5  # among the held-out stars that confirm such a gap

# A residual is a gross error if it exceeds both of these.
_GROSS_INTERVAL_FACTOR = 1.25  # times the half width of the 99% interval
_GROSS_SPREAD_FACTOR = 0.5  # times the spread of the labels
_MIN_FLAGGED_PROBABILITY = 0.015  # of a gross error


def fit_label_support(model: Model, training: Batch, held_out: Batch) -> Model:
    """Set `Target.label_support` for each label that some kind of star always lacks.

    Hot stars may lack [M/H], for example, and then get no estimate of it. A label that is missing
    at random is estimated for all stars.
    """
    if training.weight is None or held_out.weight is None:
        return model
    is_known = training.weight > 0
    incomplete_indices = np.flatnonzero((~is_known).sum(axis=0) >= _MIN_FAILURE_COUNT)
    if len(incomplete_indices) == 0:
        return model

    # The kind of star is inferred from the means of the nearly complete labels, not the variances.
    is_complete = is_known.mean(axis=0) > _MIN_PREDICTOR_COMPLETENESS
    input_mask = np.append(is_complete, np.zeros(len(model.targets)))
    training_inputs = _compute_classifier_inputs(model, training.rows) * input_mask
    held_out_inputs = _compute_classifier_inputs(model, held_out.rows) * input_mask

    targets = list(model.targets)
    for index in incomplete_indices:
        network = _train_classifier(training_inputs, ~is_known[:, index], model.seed)
        labelled_log_odds = _compute_log_odds(network, training_inputs[is_known[:, index]])
        typical_probability = np.median(1 / (1 + np.exp(labelled_log_odds)))
        min_probability = _MAX_UNSUPPORTED_RATIO * typical_probability
        threshold = float(np.log(1 / min_probability - 1))

        # With few stars the classifier can overfit random gaps, so held-out stars must confirm it.
        is_rejected = _compute_log_odds(network, held_out_inputs) > threshold
        has_label = held_out.weight[is_rejected, index] > 0
        is_testable = len(has_label) * typical_probability >= _MIN_EXPECTED_LABEL_COUNT
        if is_testable and has_label.mean() <= min_probability:
            label_support = ReliabilityClassifier(network, threshold)
            targets[index] = replace(targets[index], label_support=label_support)
    return replace(model, targets=tuple(targets))


def fit_ambiguity_classifier(
    model: Model, examples: Batch, held_out: InputArrays, max_flagged_fraction: float
) -> Model:
    """Set `Model.ambiguity`, which predicts the calibrated model's gross errors on `examples`.

    It flags at most `max_flagged_fraction` of the `held_out` rows.
    """
    is_gross_error = _find_gross_errors(model, examples)
    if is_gross_error.sum() < _MIN_FAILURE_COUNT:
        return model
    inputs = _compute_classifier_inputs(model, examples.rows)
    network = _train_classifier(inputs, is_gross_error, model.seed)

    held_out_log_odds = _compute_log_odds(network, _compute_classifier_inputs(model, held_out))
    quantile = np.quantile(held_out_log_odds, 1 - max_flagged_fraction, method="higher")
    min_threshold = np.log(_MIN_FLAGGED_PROBABILITY / (1 - _MIN_FLAGGED_PROBABILITY))
    threshold = max(float(quantile), float(min_threshold))
    return replace(model, ambiguity=ReliabilityClassifier(network, threshold))


def _find_gross_errors(model: Model, examples: Batch) -> Array:
    """Return a mask of the examples that have a gross error in any main target."""
    comparison = compare_with_labels(model, examples)
    residuals = comparison.transformed_residuals
    normalized_residuals = comparison.normalized_residuals
    is_gross_error = np.zeros(len(residuals), bool)
    for index, target in enumerate(model.targets):
        if target.is_extra:
            continue
        max_normalized_residual = _GROSS_INTERVAL_FACTOR * target.compute_half_width(0.99)
        is_outside_interval = normalized_residuals[:, index] > max_normalized_residual
        is_large = residuals[:, index] > _GROSS_SPREAD_FACTOR * target.scale
        is_gross_error |= is_outside_interval & is_large
    return is_gross_error


def _compute_classifier_inputs(model: Model, rows: InputArrays) -> Array:
    """Return the committee's mean for each target, then each ln variance: (rows, 2 × targets)."""
    features = compute_features(model.steps, rows)
    committee = model.committee
    mean, variance = predict_ensemble(committee.build_mlp(), committee.weights, features, 1)
    return np.hstack([mean, np.log(variance + 1e-12)])


def _compute_log_odds(network: NetworkWeights, inputs: Array) -> Array:
    """Return the logarithm of the odds that each row of `inputs` fails."""
    pass_probability, fail_probability = network.predict_mean(inputs).T
    return np.log((fail_probability + 1e-30) / (pass_probability + 1e-30))


def _train_classifier(inputs: Array, is_failure: Array, seed: int) -> NetworkWeights:
    """Return one small network that predicts `is_failure` from the unscaled `inputs`."""
    dataset = inputs, np.column_stack([~is_failure, is_failure])
    committee = Committee((24, 24), members=1, activation="elu", loss="cross_entropy", seed=seed)
    epochs = int(np.clip(_STEP_COUNT * _BATCH_SIZE // len(inputs), 15, 200))
    schedule = Schedule(epochs, learning_rate=0.01, batch_size=_BATCH_SIZE, shrinkage=1)
    committee.anneal(lambda _epoch: dataset, schedule)

    # A model stores no input scaling for this network, so it is folded into the first layer.
    network = NetworkWeights.from_committee(committee)
    input_weights, biases = get_first_layer(network, 0)
    input_weights /= committee.x_scaling.divisor[:, None]
    biases -= committee.x_scaling.offset @ input_weights
    return network
