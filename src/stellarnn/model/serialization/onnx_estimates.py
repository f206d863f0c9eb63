"""The calibration of a regression model in ONNX: from the committee's output to the targets."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._core.infer.estimate import NOISE_LEVELS
from ..._utils.validation import Array
from ..targets import Target
from .onnx_graph import Tensor, compute_excess
from .onnx_networks import EnsembleOutput, detect_unreliable


class Estimates(NamedTuple):
    """The values and errors, each (rows, targets), and whether a row gets `Flag.EDGE`."""

    values: Tensor
    errors: Tensor
    is_at_edge: Tensor


def compute_estimates(
    targets: Sequence[Target], output: EnsembleOutput, noise: Tensor, error_factor: Tensor
) -> Estimates:
    """Return the estimates of all `targets` in their units, as `Target` defines them.

    `noise` is the mean relative noise of each row. `error_factor` multiplies the errors of a row.
    """
    graph = noise.graph
    unclipped = output.mean * _get_attribute(targets, "scale") + _get_attribute(targets, "offset")
    values = _clip(unclipped, _get_attribute(targets, "low"), _get_attribute(targets, "high"))
    errors = _calibrate_errors(targets, output.variance, noise) * error_factor

    is_log = graph.add_constant([target.is_log for target in targets])
    values = is_log.select(values.apply("Exp"), values)
    errors = errors * is_log.select(values, 1.0)

    is_unsupported = graph.concatenate(
        *(detect_unreliable(target.label_support, output) for target in targets)
    )
    edge_excess = compute_excess(
        unclipped, _get_attribute(targets, "edge_low"), _get_attribute(targets, "edge_high")
    )
    return Estimates(
        values=is_unsupported.select(np.nan, values),
        errors=is_unsupported.select(np.nan, errors),
        is_at_edge=is_unsupported.select(0.0, edge_excess).reduce_max() > 0.0,
    )


def _calibrate_errors(targets: Sequence[Target], variance: Tensor, noise: Tensor) -> Tensor:
    """Return the error of each estimate, or of its logarithm, from the committee's `variance`."""
    committee_variance = variance * _get_attribute(targets, "scale") ** 2
    noise_variance = (noise * _get_attribute(targets, "noise_gain")).square()

    scale_without_errors, scale_with_errors = _get_attribute(targets, "error_scales").T
    scales_by_level = _get_attribute(targets, "effective_noise_scales").T * scale_with_errors
    interpolated_scale = _compute_noise_level_weights(noise) @ scales_by_level
    scale = (noise > 0.0).select(interpolated_scale, scale_without_errors)

    scaled_variance = (committee_variance + noise_variance) * scale.square()
    return (scaled_variance + _get_attribute(targets, "error_floor") ** 2).apply("Sqrt")


def _compute_noise_level_weights(noise: Tensor) -> Tensor:
    """Return the weights, (rows, levels), that interpolate linearly in ln(`noise`).

    The noise levels are evenly spaced in the logarithm, so each weight is a triangular function.
    """
    log_noise = noise.apply("Clip", NOISE_LEVELS[0], NOISE_LEVELS[-1]).apply("Log")
    log_spacing = np.log(NOISE_LEVELS[1] / NOISE_LEVELS[0])
    distances = abs((log_noise - np.log(NOISE_LEVELS)) / log_spacing)
    return (1.0 - distances).apply("Relu")


def _clip(values: Tensor, low: Array, high: Array) -> Tensor:
    """Return `values` clipped to the bounds of each column. NaN stays NaN on every runtime."""
    values = (values < low).select(low, values)
    return (values > high).select(high, values)


def _get_attribute(targets: Sequence[Target], name: str) -> Array:
    """Return the attribute `name` of each of `targets`, as a float array with a row per target."""
    return np.array([getattr(target, name) for target in targets], float)
