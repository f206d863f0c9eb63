"""A model's networks in ONNX: the committee, and the checks of its input and output."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._core.infer.auxiliary_inputs import PROBABILITY_FLOOR
from ..._utils.validation import Array
from ..auxiliary_inputs import AuxiliaryInputCheck
from ..model import Model
from ..novelty import NoveltyDetector
from ..targets import NetworkWeights, ReliabilityClassifier
from .onnx_graph import Tensor, compute_excess


class EnsembleOutput(NamedTuple):
    """The committee's mean and variance, each (rows, outputs), before calibration.

    A classifier's mean is the probabilities, and its variance is as in `AuxiliaryInputCheck`.
    """

    mean: Tensor
    variance: Tensor


class CheckedEnsemble(NamedTuple):
    """The committee's output, after the check of the auxiliary inputs.

    Attributes
    ----------
    features : Tensor of shape (rows, features)
        The features, without the auxiliary inputs in the rows where `has_dropped_inputs`.
    output : EnsembleOutput
        The committee's output for those features.
    has_dropped_inputs : boolean Tensor
        Whether an auxiliary input of the row is out of range.
    has_conflicting_inputs : boolean Tensor
        Whether the auxiliary inputs are in range, but move the output too far.
    """

    features: Tensor
    output: EnsembleOutput
    has_dropped_inputs: Tensor
    has_conflicting_inputs: Tensor


def run_checked_ensemble(model: Model, features: Tensor, has_auxiliary: bool) -> CheckedEnsemble:
    """Run the committee on `features`, and check the auxiliary inputs if the graph has any."""
    output = _run_ensemble(model, features)
    if has_auxiliary and model.auxiliary_check:
        return _check_auxiliary_inputs(model, model.auxiliary_check, features, output)
    false = features.graph.add_constant(False)
    return CheckedEnsemble(features, output, has_dropped_inputs=false, has_conflicting_inputs=false)


def detect_outliers(detector: NoveltyDetector, features: Tensor) -> Tensor:
    """Return whether each row of `features` fails either test of `detector`."""
    network_excess = _compute_log_odds(detector.network, features) - float(detector.threshold)
    bounds_excess = compute_excess(features, detector.low, detector.high).reduce_max()
    return network_excess.apply("Max", bounds_excess) > 0.0


def detect_unreliable(classifier: ReliabilityClassifier | None, output: EnsembleOutput) -> Tensor:
    """Return whether `classifier` rejects each row of `output`, with shape (rows, 1)."""
    if classifier is None:
        return output.variance.slice_columns(0, 1) < 0.0  # false, in the required shape
    log_variance = (output.variance + 1e-12).apply("Log")
    inputs = output.mean.graph.concatenate(output.mean, log_variance)
    return _compute_log_odds(classifier.network, inputs) > float(classifier.threshold)


def _run_ensemble(model: Model, features: Tensor) -> EnsembleOutput:
    """Return the combined output of the members of the committee."""
    graph = features.graph
    member_outputs = [
        _run_network(model.committee, weights, features) for weights in model.committee.weights
    ]
    if model.classes:
        inverse_temperature = 1 / model.classes.temperature
        member_probabilities = [
            (logits * inverse_temperature).apply("Softmax") for logits in member_outputs
        ]
        probabilities = graph.add_node("Mean", *member_probabilities)
        return EnsembleOutput(probabilities, probabilities + PROBABILITY_FLOOR)

    # A member's outputs are its means, followed by the logarithms of its variances.
    target_count = len(model.targets)
    member_means = [outputs.slice_columns(0, target_count) for outputs in member_outputs]
    mean = graph.add_node("Mean", *member_means)
    variances_about_mean = [
        (member_mean - mean).square() + outputs.slice_columns(target_count).apply("Exp")
        for member_mean, outputs in zip(member_means, member_outputs, strict=True)
    ]
    return EnsembleOutput(mean, graph.add_node("Mean", *variances_about_mean))


def _check_auxiliary_inputs(
    model: Model, check: AuxiliaryInputCheck, features: Tensor, output: EnsembleOutput
) -> CheckedEnsemble:
    """Compare the committee's `output` for `features` with its output for the spectrum alone."""
    layout = model.feature_layout
    is_auxiliary = np.zeros(layout.feature_count, bool)
    is_auxiliary[layout.auxiliary] = True
    missing_features = np.zeros(layout.feature_count)
    missing_features[layout.auxiliary] = check.missing
    spectrum_features = features.graph.add_constant(is_auxiliary).select(missing_features, features)
    spectrum_output = _run_ensemble(model, spectrum_features)

    values = features.slice_columns(layout.auxiliary_values.start, layout.auxiliary_values.stop)
    is_dropped = compute_excess(values, check.low, check.high).reduce_max() > 0.0
    squared_shift = (output.mean - spectrum_output.mean).square()
    max_squared_shift = spectrum_output.variance * check.max_shift**2
    is_shifted = (squared_shift - max_squared_shift).reduce_max() > 0.0
    return CheckedEnsemble(
        features=is_dropped.select(spectrum_features, features),
        output=EnsembleOutput(
            mean=is_dropped.select(spectrum_output.mean, output.mean),
            variance=is_dropped.select(spectrum_output.variance, output.variance),
        ),
        has_dropped_inputs=is_dropped,
        has_conflicting_inputs=is_shifted & ~is_dropped,
    )


def _compute_log_odds(network: NetworkWeights, inputs: Tensor) -> Tensor:
    """Return the second logit minus the first, (rows, 1), of a binary classifier."""
    return _run_network(network, network.weights[0], inputs) @ [[-1.0], [1.0]]


def _run_network(architecture: NetworkWeights, weights: Array, inputs: Tensor) -> Tensor:
    """Return the linear outputs of the network with the flat `weights`."""
    activation_operator = architecture.activation.title()  # Tanh, Sigmoid or Elu
    values = inputs
    start = 0
    for layer_index, (fan_in, fan_out) in enumerate(pairwise(architecture.layers)):
        if layer_index > 0:
            values = values.apply(activation_operator)
        stop = start + (fan_in + 1) * fan_out
        parameters = weights[start:stop].reshape(fan_in + 1, fan_out)  # the last row is the biases
        values = values.apply("Gemm", parameters[:-1], parameters[-1])
        start = stop
    return values
