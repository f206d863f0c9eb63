"""The operators of the ONNX graph builder, evaluated by ONNX's reference implementation."""

import numpy as np
from numpy.testing import assert_array_equal
from onnx import TensorProto, helper
from onnx.reference import ReferenceEvaluator

from stellarnn.model.serialization.onnx_graph import GraphBuilder, compute_excess

MATRIX = np.array([[1, -2, 3], [np.inf, 5, -6]], np.float32)


def evaluate_expression(build_expression):
    """Return the value of the tensor ``build_expression(x)`` for the input ``x = MATRIX``."""
    graph = GraphBuilder()
    graph.set_output("y", build_expression(graph.get_input("x")))
    inputs = [helper.make_tensor_value_info("x", TensorProto.FLOAT, MATRIX.shape)]
    outputs = [helper.make_tensor_value_info("y", TensorProto.FLOAT, None)]
    onnx_graph = helper.make_graph(graph.nodes, "test", inputs, outputs, graph.constants)
    model = helper.make_model(onnx_graph, opset_imports=[helper.make_opsetid("", 17)])
    with np.errstate(invalid="ignore"):
        [result] = ReferenceEvaluator(model).run(None, {"x": MATRIX})
    return result


def test_tensor_arithmetic_matches_numpy():
    def build_expression(x):
        return (np.arange(3.0) - abs(x)) * 2.0 + x / 4.0 * (x < 0.0).to_float32()

    expected = (np.arange(3.0) - abs(MATRIX[0])) * 2 + MATRIX[0] / 4 * (MATRIX[0] < 0)
    assert_array_equal(evaluate_expression(build_expression)[0], expected)


def test_select_finite_values_and_reduce_rows():
    sums = evaluate_expression(lambda x: x.is_finite().select(x, 0.0).reduce_sum())
    assert_array_equal(sums, [[2], [-1]])


def test_compute_excess_positive_only_outside_range():
    excess = evaluate_expression(lambda x: compute_excess(x.slice_columns(1), -3.0, 4.0))
    assert_array_equal(excess, [[-1, -1], [1, 3]])
