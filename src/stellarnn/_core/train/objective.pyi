from ..arrays import ExampleArrays, Float32Array
from ..net.mlp import Mlp

def compute_loss_and_gradient(
    mlp: Mlp, weights: Float32Array, examples: ExampleArrays, decay: float, thread_count: int
) -> tuple[float, Float32Array]:
    """Return the mean loss plus the weight decay penalty, and its gradient."""
