"""A builder of ONNX graphs, whose tensors support NumPy's operators.

``graph.get_input("flux") * 2.0`` adds a Mul node and returns its output. Every tensor is a matrix
with one row per star, or a constant that broadcasts against such matrices.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from onnx import NodeProto, TensorProto, helper, numpy_helper

_MAX_FLOAT32 = 3e38  # larger constants are clipped, so that they stay finite
_LAST_COLUMN = 2**31  # ONNX clips the end of a slice to the length of the axis

# A number or an array becomes a constant. Integers and booleans keep their dtype, and floats become
# float32. ONNX does not promote types, so write 1.0, not 1, in arithmetic.
type Operand = Tensor | ArrayLike


class GraphBuilder:
    """The nodes and the constants of a graph under construction."""

    def __init__(self) -> None:
        self.nodes: list[NodeProto] = []
        self.constants: list[TensorProto] = []

    def get_input(self, name: str) -> Tensor:
        """Return the graph's input `name`."""
        return Tensor(self, name)

    def set_output(self, name: str, tensor: Tensor) -> None:
        """Make `tensor` the graph's output `name`."""
        self.nodes.append(helper.make_node("Identity", [tensor.name], [name]))

    def add_constant(self, value: ArrayLike) -> Tensor:
        """Return a constant tensor with this `value`."""
        array = np.asarray(value)
        if array.dtype.kind not in "ib":
            array = array.clip(-_MAX_FLOAT32, _MAX_FLOAT32).astype(np.float32)
        name = f"constant_{len(self.constants)}"
        self.constants.append(numpy_helper.from_array(array, name))
        return Tensor(self, name)

    def add_node(self, operator: str, *operands: Operand, **attributes: Any) -> Tensor:
        """Apply the ONNX `operator`, with its `attributes`, to `operands`. Return its output."""
        inputs = [
            operand if isinstance(operand, Tensor) else self.add_constant(operand)
            for operand in operands
        ]
        input_names = [tensor.name for tensor in inputs]
        output_name = f"{operator.lower()}_{len(self.nodes)}"
        self.nodes.append(helper.make_node(operator, input_names, [output_name], **attributes))
        return Tensor(self, output_name)

    def concatenate(self, *tensors: Tensor) -> Tensor:
        """Return the columns of `tensors`, side by side."""
        return self.add_node("Concat", *tensors, axis=1)


@dataclass(frozen=True, eq=False)
class Tensor:
    """A named value in `graph`. Each operator and method adds nodes, and returns their output."""

    graph: GraphBuilder
    name: str

    __array_ufunc__ = None  # makes ``array - tensor`` call `__rsub__`, instead of broadcasting

    def apply(self, operator: str, *operands: Operand, **attributes: Any) -> Tensor:
        """Apply the ONNX `operator` to this tensor, followed by `operands`."""
        return self.graph.add_node(operator, self, *operands, **attributes)

    def __add__(self, other: Operand) -> Tensor:
        return self.apply("Add", other)

    def __sub__(self, other: Operand) -> Tensor:
        return self.apply("Sub", other)

    def __rsub__(self, other: ArrayLike) -> Tensor:
        return self.graph.add_node("Sub", other, self)

    def __mul__(self, other: Operand) -> Tensor:
        return self.apply("Mul", other)

    def __truediv__(self, other: Operand) -> Tensor:
        return self.apply("Div", other)

    def __matmul__(self, other: Operand) -> Tensor:
        return self.apply("MatMul", other)

    def __lt__(self, other: Operand) -> Tensor:
        return self.apply("Less", other)

    def __le__(self, other: Operand) -> Tensor:
        return self.apply("LessOrEqual", other)

    def __gt__(self, other: Operand) -> Tensor:
        return self.apply("Greater", other)

    def __and__(self, other: Tensor) -> Tensor:
        return self.apply("And", other)

    def __or__(self, other: Tensor) -> Tensor:
        return self.apply("Or", other)

    def __invert__(self) -> Tensor:
        return self.apply("Not")

    def __abs__(self) -> Tensor:
        return self.apply("Abs")

    def square(self) -> Tensor:
        return self * self

    def is_finite(self) -> Tensor:
        return ~(self - self).apply("IsNaN")  # infinity minus itself is NaN too

    def select(self, if_true: Operand, if_false: Operand) -> Tensor:
        """Return `if_true` where this boolean tensor is true, and `if_false` elsewhere."""
        return self.apply("Where", if_true, if_false)

    def to_float32(self) -> Tensor:
        return self.apply("Cast", to=TensorProto.FLOAT)

    def to_float64(self) -> Tensor:
        return self.apply("Cast", to=TensorProto.DOUBLE)

    def slice_columns(self, start: int, stop: int = _LAST_COLUMN) -> Tensor:
        """Return ``self[:, start:stop]``. Negative indices count from the end."""
        return self.apply("Slice", [start], [stop], [1])

    def take_columns(self, indices: ArrayLike) -> Tensor:
        """Return ``self[:, indices]``."""
        return self.apply("Gather", indices, axis=1)

    # The reductions are over each row, and give the shape (rows, 1).

    def reduce_sum(self) -> Tensor:
        return self.apply("ReduceSum", [1])  # in opset 17, only this one takes the axes as input

    def reduce_mean(self) -> Tensor:
        return self.apply("ReduceMean", axes=[1])

    def reduce_min(self) -> Tensor:
        return self.apply("ReduceMin", axes=[1])

    def reduce_max(self) -> Tensor:
        return self.apply("ReduceMax", axes=[1])


def compute_excess(values: Tensor, low: Operand, high: Operand) -> Tensor:
    """Return how far `values` lie outside the range `low` to `high`. It is negative inside."""
    return (values - high).apply("Max", low - values)
