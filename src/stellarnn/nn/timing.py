"""Benchmarking a network architecture on this machine."""

import math
import time
from collections.abc import Callable
from typing import NamedTuple

import numpy as np

from .network import Network

_SECONDS_PER_BENCHMARK = 0.3
_REFERENCE_MATRIX_SIZE = 1024


class Timing(NamedTuple):
    """The best time of one operation, and its speed in 10⁹ floating-point operations per second."""

    operation: str
    seconds: float
    gigaflops: float


def measure_best_time(function: Callable[[], object]) -> float:
    """Call `function` repeatedly for a fixed duration, and return its shortest time in seconds."""
    best_seconds = math.inf
    deadline = time.perf_counter() + _SECONDS_PER_BENCHMARK
    while (start := time.perf_counter()) < deadline:
        function()
        best_seconds = min(best_seconds, time.perf_counter() - start)
    return best_seconds


def profile_network(network: Network, row_count: int) -> list[Timing]:
    """Time prediction and training of `network` on `row_count` random rows. This trains it.

    The last entry is a large matrix product in NumPy, on NumPy's threads, as a reference for the
    peak speed of the machine.
    """
    rng = np.random.default_rng(0)
    X = rng.standard_normal((row_count, network.layers[0]), np.float32)
    Y = rng.standard_normal((row_count, network.layers[-1]), np.float32)
    matrix = rng.standard_normal((_REFERENCE_MATRIX_SIZE, _REFERENCE_MATRIX_SIZE), np.float32)

    # Each weight costs a multiplication and an addition in the forward pass, and twice that in the
    # backward pass. The first layer costs less, since the inputs need no gradient.
    forward_flops = 2 * network.weights.size
    first_layer_flops = 2 * network.layers[0] * network.layers[1]
    gradient_flops = row_count * (3 * forward_flops - first_layer_flops)
    return [
        _time_operation("Predict one row", lambda: network.predict(X[:1]), forward_flops),
        _time_operation(
            f"Predict {row_count:,} rows", lambda: network.predict(X), row_count * forward_flops
        ),
        _time_operation(
            "Loss and gradient", lambda: network.loss_and_gradient(X, Y), gradient_flops
        ),
        _time_operation(
            "An epoch of Adam", lambda: network.fit(X, Y, "adam", max_iter=1), gradient_flops
        ),
        _time_operation(
            f"NumPy's sgemm, {len(matrix)}³", lambda: matrix @ matrix, 2 * len(matrix) ** 3
        ),
    ]


def _time_operation(operation: str, function: Callable[[], object], flop_count: int) -> Timing:
    seconds = measure_best_time(function)
    return Timing(operation, seconds, flop_count / seconds / 1e9)
