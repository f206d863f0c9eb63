from collections.abc import Callable
from threading import Event

from ..arrays import ExampleArrays, Float32Array
from ..net.mlp import Mlp

class Trainer:
    """The state of one run of an optimiser, which updates `weights` in place."""

    def __init__(
        self,
        mlp: Mlp,
        weights: Float32Array,
        examples: ExampleArrays,
        validation: ExampleArrays | None,
        decay: float,
        max_iter: int,
        max_stalled_iterations: int,
        target_loss: float,
        callback: Callable[[int, float], object] | None,
        stop: Event | None,
        threads: int,
    ) -> None: ...
