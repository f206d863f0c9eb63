from types import CapsuleType

from .estimate import Estimator

def create_model_capsule(estimator: Estimator) -> CapsuleType:
    """Return a capsule named "stellarnn.model" that holds an `snn_model` for `estimator`."""
