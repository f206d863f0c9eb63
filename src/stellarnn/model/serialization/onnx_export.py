"""Exporting a model as one ONNX graph, which follows the kernel in _core/infer step by step.

Unlike the kernel, the graph does not impute missing samples: such a row is unusable.
"""

import json
from typing import NamedTuple

import numpy as np
from onnx import ModelProto, TensorProto, ValueInfoProto, helper

from ..._core.infer.estimate import IMPUTED_ERROR_FACTOR, INTERPOLATED_ERROR_FACTOR
from ..._utils.flags import Flag
from ..._utils.version import __version__
from ..model import Indices, Model
from .onnx_estimates import compute_estimates
from .onnx_graph import GraphBuilder, Tensor
from .onnx_networks import CheckedEnsemble, detect_outliers, detect_unreliable, run_checked_ensemble
from .onnx_preprocessing import (
    GraphInput,
    Preprocessed,
    impute_spike,
    mark_invalid_errors,
    preprocess,
)

_OPSET_VERSION = 17
_IR_VERSION = 8
_VALUES_INPUT = "flux"
_ERRORS_INPUT = "flux_error"
_FLAGS_OUTPUT = "flags"


class _Results(NamedTuple):
    """The float outputs of the graph, by name, and the conditions of two flags for each row."""

    outputs: dict[str, Tensor]
    is_at_edge: Tensor
    is_ambiguous: Tensor


def build_onnx_model(model: Model, input_indices: Indices, output_indices: Indices) -> ModelProto:
    """Return `model` in ONNX, with the inputs and outputs that docs/guide/embedding.md documents.

    The graph takes the auxiliary inputs `input_indices`, and gives the targets `output_indices`.
    """
    graph = GraphBuilder()
    errors = graph.get_input(_ERRORS_INPUT)
    rows = GraphInput(
        values=graph.get_input(_VALUES_INPUT),
        errors=errors,
        auxiliary_indices=input_indices,
        nan_if_invalid=mark_invalid_errors(model, errors),
    )
    is_interpolated = _detect_interpolated_rows(model, rows)
    preprocessed, is_spiked = _preprocess_without_spikes(model, rows)
    ensemble = run_checked_ensemble(model, preprocessed.features, has_auxiliary=bool(input_indices))

    if model.classes:
        results = _classify(ensemble, model.classes.min_probability)
    else:
        interpolation_factor = is_interpolated.select(INTERPOLATED_ERROR_FACTOR, 1.0)
        error_factor = interpolation_factor * is_spiked.select(IMPUTED_ERROR_FACTOR, 1.0)
        results = _estimate(model, ensemble, preprocessed.noise, error_factor, output_indices)
    is_incomplete = is_interpolated | is_spiked | _detect_bad_samples(model, rows)

    for name, tensor in results.outputs.items():
        graph.set_output(name, tensor)
    graph.set_output(_FLAGS_OUTPUT, _compute_flags(model, ensemble, results, is_incomplete))
    return _assemble_model(model, graph, list(results.outputs), input_indices, output_indices)


def _detect_interpolated_rows(model: Model, rows: GraphInput) -> Tensor:
    """Return whether each row is marked as interpolated, by a negative error."""
    column = model.input.interpolated_column
    if column < 0:
        return rows.errors.graph.add_constant(False)
    return rows.errors.slice_columns(column, column + 1) < 0.0


def _detect_bad_samples(model: Model, rows: GraphInput) -> Tensor:
    """Return whether each row has invalid errors, or a non-finite number in a required column."""
    column_count = model.input.required_column_count
    value_sum = rows.values.slice_columns(0, column_count).reduce_sum()
    error_sum = rows.errors.slice_columns(0, column_count).reduce_sum()
    return ~(rows.nan_if_invalid + value_sum + error_sum).is_finite()


def _preprocess_without_spikes(model: Model, rows: GraphInput) -> tuple[Preprocessed, Tensor]:
    """Return the features after imputing the spike in each row that has one, and which rows do."""
    preprocessed = preprocess(model, rows)
    if not model.feature_layout.has_spike:
        return preprocessed, rows.values.graph.add_constant(False)
    spike = model.feature_layout.spike
    spike_size = preprocessed.features.slice_columns(spike.start, spike.stop)
    is_spiked = spike_size > model.novelty.high[spike]
    values = is_spiked.select(impute_spike(model, rows), rows.values)
    return preprocess(model, rows._replace(values=values)), is_spiked


def _classify(ensemble: CheckedEnsemble, min_probability: float) -> _Results:
    """Return the results of a classifier."""
    probabilities = ensemble.output.mean
    return _Results(
        outputs={"probabilities": probabilities},
        is_at_edge=probabilities.graph.add_constant(False),
        is_ambiguous=probabilities.reduce_max() < float(min_probability),
    )


def _estimate(
    model: Model,
    ensemble: CheckedEnsemble,
    noise: Tensor,
    error_factor: Tensor,
    output_indices: Indices,
) -> _Results:
    """Return the results of a regression model. The flags depend on all of its targets."""
    estimates = compute_estimates(model.targets, ensemble.output, noise, error_factor)
    return _Results(
        outputs={
            "estimates": estimates.values.take_columns(output_indices),
            "estimate_errors": estimates.errors.take_columns(output_indices),
        },
        is_at_edge=estimates.is_at_edge,
        is_ambiguous=detect_unreliable(model.ambiguity, ensemble.output),
    )


def _compute_flags(
    model: Model, ensemble: CheckedEnsemble, results: _Results, is_incomplete: Tensor
) -> Tensor:
    """Return the flags, of shape (rows,). Each flag is a different bit, so they can be added."""

    def encode_flag(flag: Flag, is_set: Tensor) -> Tensor:
        return is_set.select(np.int32(flag), np.int32(0))

    flags = (
        encode_flag(Flag.EDGE, results.is_at_edge)
        + encode_flag(Flag.AMBIGUOUS, results.is_ambiguous | ensemble.has_conflicting_inputs)
        + encode_flag(Flag.UNFAMILIAR, detect_outliers(model.novelty, ensemble.features))
    )
    # UNUSABLE replaces the flags above, which have no meaning for a row of NaN.
    row_sums = ensemble.output.mean.reduce_sum() + ensemble.features.reduce_sum()
    is_unusable = row_sums.apply("IsNaN")
    flags = is_unusable.select(np.int32(Flag.UNUSABLE), flags)
    flags = flags + encode_flag(Flag.INCOMPLETE, is_incomplete | ensemble.has_dropped_inputs)
    return flags.apply("Squeeze", [1])


def _assemble_model(
    model: Model,
    graph: GraphBuilder,
    float_output_names: list[str],
    input_indices: Indices,
    output_indices: Indices,
) -> ModelProto:
    """Return the finished `graph` as an ONNX model, with its signature and its metadata."""
    column_count = model.input.required_column_count + len(input_indices)
    inputs = [_describe_matrix(name, column_count) for name in (_VALUES_INPUT, _ERRORS_INPUT)]
    outputs = [_describe_matrix(name, len(output_indices)) for name in float_output_names]
    outputs.append(helper.make_tensor_value_info(_FLAGS_OUTPUT, TensorProto.INT32, ["rows"]))
    onnx_model = helper.make_model(
        helper.make_graph(graph.nodes, "stellarnn", inputs, outputs, graph.constants),
        opset_imports=[helper.make_opsetid("", _OPSET_VERSION)],
        ir_version=_IR_VERSION,
        producer_name="stellarnn",
        producer_version=__version__,
        doc_string=model.description,
    )
    helper.set_model_props(onnx_model, _build_metadata(model, input_indices, output_indices))
    return onnx_model


def _describe_matrix(name: str, column_count: int) -> ValueInfoProto:
    return helper.make_tensor_value_info(name, TensorProto.FLOAT, ["rows", column_count])


def _build_metadata(
    model: Model, input_indices: Indices, output_indices: Indices
) -> dict[str, str]:
    """Return the meaning of the graph's columns, as JSON strings."""
    metadata: dict[str, object] = {}
    if model.classes:
        metadata["outputs"] = model.classes.labels
    else:
        metadata["outputs"] = [model.targets[index].name for index in output_indices]
    if input_indices:
        metadata["inputs"] = [model.input.auxiliary[index].name for index in input_indices]
    if model.wavelength is not None:
        metadata["wavelength_nm"] = model.wavelength.value.tolist()
        metadata["flux_unit"] = str(model.flux_unit)
    return {key: json.dumps(value) for key, value in metadata.items()}
