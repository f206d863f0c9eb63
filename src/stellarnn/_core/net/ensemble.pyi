from ..arrays import Float32Array, FloatMatrix
from .mlp import Mlp

def predict_ensemble(
    mlp: Mlp, weights: Float32Array, X: FloatMatrix, thread_count: int, temperature: float = 1
) -> tuple[Float32Array, Float32Array]:
    """Return the mean and variance, each of shape (rows, targets), over the rows of `weights`."""
