from ...model.model import Model
from ..arrays import BoolArray, Float32Array, Float64Array, FloatMatrix, IntegerArray

MAX_MISSING_FRACTION: float
INTERPOLATED_ERROR_FACTOR: float
IMPUTED_ERROR_FACTOR: float
NOISE_LEVELS: Float64Array

class Estimator:
    """A model, prepared for one selection of auxiliary inputs and of outputs."""

    def __init__(
        self, python_model: Model, input_indices: tuple[int, ...], output_indices: tuple[int, ...]
    ) -> None: ...
    def estimate(
        self,
        values: FloatMatrix,
        errors: FloatMatrix | None,
        mask: BoolArray | None,
        thread_count: int,
    ) -> tuple[Float32Array, Float32Array, IntegerArray]:
        """Return the estimates or probabilities, their errors, and the flags of each row."""
