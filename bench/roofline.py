"""Lower bounds on a workload's time, from probes that are timed together with the benchmark."""

from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise
from typing import NamedTuple

import numpy as np

MATRIX_SIZE = 768
MATRIX = np.random.default_rng(0).standard_normal((MATRIX_SIZE, MATRIX_SIZE), np.float32)
PRODUCT_BUFFERS = np.empty((2, MATRIX_SIZE, MATRIX_SIZE), np.float32)


class Roofline(NamedTuple):
    """Probes to time, and a function from the best time of each, by name, to the bound."""

    probes: dict[str, Callable[[], object]]
    compute_seconds: Callable[[dict[str, float]], float]


def run_sgemm(buffer_index=0):
    np.matmul(MATRIX, MATRIX, out=PRODUCT_BUFFERS[buffer_index])


def run_two_parallel_sgemms():
    with ThreadPoolExecutor(2) as pool:
        list(pool.map(run_sgemm, range(2)))


def build_single_core_roofline(multiply_add_count, input_array):
    """Bound the time by multiplying at the rate of sgemm, or by reading `input_array` once.

    The larger of the two counts. Activations, exponentials and writes are assumed to be free.
    """

    def compute_seconds(best_seconds):
        arithmetic_seconds = best_seconds["sgemm"] * multiply_add_count / MATRIX_SIZE**3
        return max(arithmetic_seconds, best_seconds["memory read"])

    return Roofline({"sgemm": run_sgemm, "memory read": input_array.max}, compute_seconds)


def count_weights(layers):
    return sum(input_count * output_count for input_count, output_count in pairwise(layers))


def build_prediction_roofline(layers, X):
    return build_single_core_roofline(len(X) * count_weights(layers), X)


def build_gradient_roofline(layers, X, iteration_count=1):
    # Each layer has three products: forward, backward and gradient. The first has no backward one.
    multiply_adds_per_row = 3 * count_weights(layers) - count_weights(layers[:2])
    return build_single_core_roofline(iteration_count * len(X) * multiply_adds_per_row, X)


def build_two_thread_roofline(single_thread_name):
    """Bound the time by that of `single_thread_name`, over the parallel speedup of sgemm."""

    def compute_seconds(best_seconds):
        parallel_speedup = 2 * best_seconds["sgemm"] / best_seconds["two sgemms"]
        return best_seconds[single_thread_name] / parallel_speedup

    return Roofline({"sgemm": run_sgemm, "two sgemms": run_two_parallel_sgemms}, compute_seconds)
