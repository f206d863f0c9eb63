from ..arrays import TrainingHistory
from .trainer import Trainer

def train_conjugate_gradients(trainer: Trainer, use_preconditioner: bool) -> TrainingHistory:
    """Train by full-batch Polak-Ribiere conjugate gradients."""
