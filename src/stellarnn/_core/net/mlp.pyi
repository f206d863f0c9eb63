from collections.abc import Sequence

from ..arrays import Float32Array, FloatMatrix

class Mlp:
    """The topology of a multilayer perceptron. Its flat weights are passed to each call."""

    def __init__(
        self, widths: Sequence[int], activation: str, loss: str, use_bfloat16: bool = False
    ) -> None: ...
    def accepts_arrays(self, X: object, Y: object = ..., /) -> bool:
        """Return whether the kernels can take `X`, and the targets `Y`, without conversion."""
    def predict_small_batch(self, weights: Float32Array, X: object) -> Float32Array | None:
        """Return the outputs, or None unless `X` is a float matrix of at most a vector of rows."""
    def predict(self, weights: Float32Array, X: FloatMatrix, thread_count: int) -> Float32Array:
        """Return the outputs, of shape (rows, outputs), for `X` of shape (rows, inputs)."""
