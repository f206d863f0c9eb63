"""A model's preprocessing in ONNX. The steps in `preprocessing` define the formulas."""

from itertools import pairwise
from typing import NamedTuple

import numpy as np

from ..._utils.validation import Array
from ..model import Model
from ..preprocessing import Asinh, Normalise, Project, RelativeNoise, Standardise
from .onnx_graph import Tensor


class GraphInput(NamedTuple):
    """The input of the graph.

    Attributes
    ----------
    values, errors : Tensor of shape (rows, columns)
        The model's required columns, followed by the auxiliary inputs `auxiliary_indices`.
    auxiliary_indices : tuple of int
        The index in `ModelInput.auxiliary` of each auxiliary column.
    nan_if_invalid : Tensor of shape (rows, 1)
        From `mark_invalid_errors`. Adding it to a value invalidates the rows with bad errors.
    """

    values: Tensor
    errors: Tensor
    auxiliary_indices: tuple[int, ...]
    nan_if_invalid: Tensor


class Preprocessed(NamedTuple):
    """The features, (rows, features), and the mean relative noise of each row, (rows, 1)."""

    features: Tensor
    noise: Tensor


def mark_invalid_errors(model: Model, errors: Tensor) -> Tensor:
    """Return NaN for a row with a negative error, or with both zero and positive ones; else 0."""
    flux_errors = errors.slice_columns(0, model.input.flux_column_count)
    min_error = flux_errors.reduce_min()
    has_mixed_errors = (min_error <= 0.0) & (flux_errors.reduce_max() > 0.0)
    return ((min_error < 0.0) | has_mixed_errors).select(np.nan, 0.0)


def preprocess(model: Model, rows: GraphInput) -> Preprocessed:
    """Apply the steps of `model` to `rows`."""
    normalise, relative_noise, *later_steps = model.steps
    assert isinstance(normalise, Normalise) and isinstance(relative_noise, RelativeNoise)
    features, level = _normalise(normalise, rows, model.input.required_column_count)

    group_noise = _compute_group_noise(relative_noise, rows.errors, level)
    has_errors = (group_noise.reduce_max() > 0.0).to_float32()
    features = features.graph.concatenate(features, group_noise, has_errors)

    for step in later_steps:
        match step:
            case Asinh():
                features = _compute_asinh(features * step.gain)
            case Standardise():
                features = ((features - step.offset) * step.gain).apply("Max", step.floor)
            case Project():
                features = _project(step, features)
    return Preprocessed(features, group_noise.reduce_mean())


def impute_spike(model: Model, rows: GraphInput) -> Tensor:
    """Return ``rows.values`` with the least plausible sample of each row imputed.

    This is the calculation in _core/infer/impute.pyx. Its residual needs double precision.
    """
    graph = rows.values.graph
    gain = model.imputer.gain
    whitened = model.imputer.whitened
    flux_column_count = model.input.flux_column_count

    def add_double_constant(array: Array) -> Tensor:
        return graph.add_constant(array).to_float64()

    samples = rows.values.slice_columns(0, len(gain)).to_float64() * add_double_constant(gain)
    residual = samples - samples @ add_double_constant(whitened) @ add_double_constant(whitened.T)
    # The diagonal of the inverse covariance. Dividing by it gives the difference between each
    # sample and its prediction from all the others.
    precision = 1 - np.square(whitened, dtype=float).sum(axis=1)
    deviation = residual / add_double_constant(precision * gain)
    deviation = deviation.to_float32().slice_columns(0, flux_column_count)

    significance = abs(deviation) * (gain * np.sqrt(precision))[:flux_column_count]
    correction = deviation * significance.apply("Hardmax", axis=1)  # 0 except at the maximum
    column_count = model.input.required_column_count + len(rows.auxiliary_indices)
    return rows.values - correction.apply("Pad", [0, 0, 0, column_count - flux_column_count])


def _normalise(
    step: Normalise, rows: GraphInput, required_column_count: int
) -> tuple[Tensor, Tensor]:
    """Return the features after `step`, and the level of each row, (rows, 1).

    `required_column_count` is the number of input columns before the auxiliary inputs.
    """
    sample_count = len(step.weight)
    samples = rows.values.slice_columns(0, sample_count)
    level = abs(samples) @ step.weight[:, None] + rows.nan_if_invalid
    context = rows.values.slice_columns(sample_count, required_column_count)
    blocks = [samples / level, context]
    if step.auxiliary is not None:
        columns = rows.values.slice_columns(required_column_count)
        blocks += _normalise_auxiliary(step.auxiliary, columns, rows.auxiliary_indices, level)
    return level.graph.concatenate(*blocks), level


def _normalise_auxiliary(
    parameters: Array, columns: Tensor, input_indices: tuple[int, ...], level: Tensor
) -> tuple[Tensor, Tensor]:
    """Return the value and the presence of every auxiliary input of the model.

    `parameters` is `Normalise.auxiliary`, and `columns` holds only the inputs `input_indices`.
    """
    centre, spread, is_magnitude = parameters.T
    # An input that the graph does not take is read from an extra column of NaN.
    padded_columns = level.graph.concatenate(columns, level * np.nan)
    nan_column = len(input_indices)
    column_indices = [
        input_indices.index(index) if index in input_indices else nan_column
        for index in range(len(parameters))
    ]
    magnitude_shift = level.apply("Log") * np.where(is_magnitude, 2.5 / np.log(10), 0)
    values = padded_columns.take_columns(column_indices) + magnitude_shift
    is_present = values.is_finite()
    return is_present.select((values - centre) / spread, 0.0), is_present.to_float32()


def _compute_group_noise(step: RelativeNoise, errors: Tensor, level: Tensor) -> Tensor:
    """Return the root mean square of ``errors / level`` in each group, (rows, groups)."""
    sample_count = int(step.bounds[-1])
    averaging_matrix = np.zeros((sample_count, len(step.bounds) - 1))
    for group_index, (start, stop) in enumerate(pairwise(step.bounds)):
        averaging_matrix[start:stop, group_index] = 1 / (stop - start)
    relative_errors = errors.slice_columns(0, sample_count) / level
    return (relative_errors.square() @ averaging_matrix).apply("Sqrt")


def _compute_asinh(x: Tensor) -> Tensor:
    """Return asinh(x) through Log and Sqrt, which runtimes vectorise more often than Asinh."""
    root = (x.square() + 1.0).apply("Sqrt")
    return x.apply("Sign") * (abs(x) + root).apply("Log")


def _project(step: Project, features: Tensor) -> Tensor:
    """Return `features` after `step`."""
    sample_count, component_count = step.basis.shape
    samples = features.slice_columns(0, sample_count)
    coefficients = samples @ step.basis
    is_leading = np.arange(component_count) < (step.rank or component_count)
    residual = samples - coefficients @ np.where(is_leading, step.basis, 0).T
    log_mean_square = (residual.square().reduce_mean() + 1e-6).apply("Log")

    blocks = [coefficients, log_mean_square]
    if step.spike_gain is not None:
        blocks.append(_measure_largest_spike(residual, step.spike_gain))
    return features.graph.concatenate(*blocks, features.slice_columns(sample_count))


def _measure_largest_spike(residual: Tensor, spike_gain: Array) -> Tensor:
    """Return the spike feature, (rows, 1), as `Project` defines it."""
    # Reflecting the ends gives the first and last sample two neighbours.
    padded = residual.graph.concatenate(
        residual.slice_columns(1, 2), residual, residual.slice_columns(-2, -1)
    )
    neighbour_mean = padded.slice_columns(0, -2).apply("Mean", padded.slice_columns(2))
    squared_heights = ((residual - neighbour_mean) * spike_gain).square()
    largest = squared_heights.reduce_max()
    sum_of_others = (squared_heights.reduce_sum() - largest * 1.5).apply("Relu")
    background = sum_of_others * (1 / len(spike_gain)) + 1.0
    return (largest / background + 1.0).apply("Log")
