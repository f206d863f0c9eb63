from ..arrays import Float32Array, IntegerArray, TrainingHistory
from .trainer import Trainer

def train_backprop(trainer: Trainer, learning_rate: float, momentum: float) -> TrainingHistory:
    """Train by full-batch gradient descent with momentum."""

def train_adam(
    trainer: Trainer,
    learning_rate: float,
    clip: float,
    batch_size: int,
    seed: int,
    moments: Float32Array,
    counters: IntegerArray,
) -> TrainingHistory:
    """Train with Adam. `moments` and `counters` are updated in place, so that a run can resume."""
