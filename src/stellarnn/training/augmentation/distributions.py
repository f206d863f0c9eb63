"""Probability distributions that NumPy's generator lacks."""

import numpy as np
from numpy.random import Generator

from ..._utils.validation import Array


def draw_log_uniform(low: float, high: float, size: int | tuple[int, ...], rng: Generator) -> Array:
    """Draw `size` values between `low` and `high`, uniformly in their logarithm."""
    return np.exp(rng.uniform(np.log(low), np.log(high), size))
