from collections.abc import Sequence

from ...model.preprocessing import Step
from ..arrays import Float32Array, FloatMatrix

class Preprocessor:
    """Run a model's preprocessing `steps` on input rows of `column_count` columns."""

    def __init__(
        self, column_count: int, steps: Sequence[Step], input_indices: Sequence[int] | None = None
    ) -> None: ...
    def compute_features(self, values: FloatMatrix, errors: FloatMatrix | None) -> Float32Array:
        """Return the features, of shape (rows, features), for arrays of shape (rows, columns)."""
