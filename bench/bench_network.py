"""Gradients and predictions of single networks, against NumPy, PyTorch, JAX and ONNX Runtime."""

import numpy as np
import pytest
from baselines import build_gradient_baselines, build_prediction_baselines, flatten_arrays
from numpy.testing import assert_allclose
from roofline import build_gradient_roofline, build_prediction_roofline, build_two_thread_roofline

import stellarnn as snn
from stellarnn._core.base.bfloat16 import HAS_BFLOAT16

DIVA_SHAPE = "54-7-7-4"
IRAS_SHAPE = "93-16-16-17"
WIDE_SHAPE = "54-96-96-8"
# The kernels were not tuned on these two shapes.
UNTUNED_NARROW_SHAPE = "60-9-9-3"
UNTUNED_WIDE_SHAPE = "343-128-64-6"
BFLOAT16_SHAPES = (WIDE_SHAPE, UNTUNED_WIDE_SHAPE, "113-160-160-160-160-10", "200-256-256-4")

requires_bfloat16 = pytest.mark.skipif(not HAS_BFLOAT16, reason="The processor has no bfloat16")


def make_problem(shape, row_count, precision="float32"):
    """Return a single-threaded network, with random inputs and targets for it."""
    layers = [int(width) for width in shape.split("-")]
    activation = "sigmoid" if shape == IRAS_SHAPE else "tanh"
    network = snn.Network(layers, activation, threads=1, precision=precision)
    rng = np.random.default_rng(0)
    X = rng.standard_normal((row_count, layers[0]), np.float32)
    Y = rng.standard_normal((row_count, layers[-1]), np.float32)
    return network, X, Y


def assert_close_in_bfloat16(actual, expected):
    difference = flatten_arrays(actual) - expected.ravel()
    assert np.linalg.norm(difference) < 0.03 * np.linalg.norm(expected)


@pytest.mark.parametrize(
    ("shape", "row_count"),
    [
        (DIVA_SHAPE, 4096),
        (DIVA_SHAPE, 131_072),
        (IRAS_SHAPE, 256),
        (IRAS_SHAPE, 2048),
        (WIDE_SHAPE, 512),
        (WIDE_SHAPE, 16_384),
        (UNTUNED_NARROW_SHAPE, 1001),
        (UNTUNED_WIDE_SHAPE, 4096),
    ],
)
def test_gradient(compare_speed, shape, row_count):
    network, X, Y = make_problem(shape, row_count)
    baselines = build_gradient_baselines(network, X, Y)
    loss, gradient = network.loss_and_gradient(X, Y)
    for run_baseline in baselines.values():
        baseline_loss, baseline_gradient = run_baseline()
        assert float(baseline_loss) == pytest.approx(loss, rel=1e-3)
        assert_allclose(flatten_arrays(baseline_gradient), gradient, atol=1e-4)
    compare_speed(
        f"Gradient, {shape}, {row_count:,} rows",
        lambda: network.loss_and_gradient(X, Y),
        baselines,
        roofline=build_gradient_roofline(network.layers, X),
    )


@pytest.mark.parametrize(
    ("shape", "row_count"),
    [
        (DIVA_SHAPE, 1),
        (DIVA_SHAPE, 4096),
        (DIVA_SHAPE, 10**6),
        (IRAS_SHAPE, 1),
        (IRAS_SHAPE, 4096),
        (IRAS_SHAPE, 10**6),
        (WIDE_SHAPE, 4096),
        (UNTUNED_NARROW_SHAPE, 1001),
        (UNTUNED_WIDE_SHAPE, 4096),
    ],
)
def test_prediction(compare_speed, shape, row_count):
    network, X, _ = make_problem(shape, row_count)
    baselines = build_prediction_baselines(network, X)
    for run_baseline in baselines.values():
        assert_allclose(run_baseline(), network.predict(X), atol=1e-4)
    if row_count == 1:  # The overhead of the call dominates, so no roofline applies.
        workload = f"Prediction, {shape}, 1 row"
        roofline = None
    else:
        workload = f"Prediction, {shape}, {row_count:,} rows"
        roofline = build_prediction_roofline(network.layers, X)
    compare_speed(workload, lambda: network.predict(X), baselines, roofline=roofline)


@pytest.mark.parametrize("shape", BFLOAT16_SHAPES)
@requires_bfloat16
def test_gradient_in_bfloat16(compare_speed, shape):
    network, X, Y = make_problem(shape, 4096, "bfloat16")
    baselines = build_gradient_baselines(network, X, Y, "bfloat16")
    _, gradient = network.loss_and_gradient(X, Y)
    for name in ("NumPy", "PyTorch in bfloat16"):
        _, baseline_gradient = baselines[name]()
        assert_close_in_bfloat16(baseline_gradient, gradient)
    workload = f"Gradient in bfloat16, {shape}, 4,096 rows"
    compare_speed(workload, lambda: network.loss_and_gradient(X, Y), baselines)


@pytest.mark.parametrize("shape", BFLOAT16_SHAPES)
@requires_bfloat16
def test_prediction_in_bfloat16(compare_speed, shape):
    network, X, _ = make_problem(shape, 4096, "bfloat16")
    baselines = build_prediction_baselines(network, X, "bfloat16")
    for run_baseline in baselines.values():
        assert_close_in_bfloat16(run_baseline(), network.predict(X))
    workload = f"Prediction in bfloat16, {shape}, 4,096 rows"
    compare_speed(workload, lambda: network.predict(X), baselines)


@pytest.mark.parametrize(("shape", "row_count"), [(DIVA_SHAPE, 10**6), (WIDE_SHAPE, 16_384)])
def test_two_threads(compare_speed, two_cores, shape, row_count):
    serial_network, X, Y = make_problem(shape, row_count)
    parallel_network, _, _ = make_problem(shape, 1)
    parallel_network.threads = 2
    serial_loss, _ = serial_network.loss_and_gradient(X, Y)
    parallel_loss, _ = parallel_network.loss_and_gradient(X, Y)
    assert parallel_loss == serial_loss
    compare_speed(
        f"Two threads: gradient, {shape}, {row_count:,} rows",
        lambda: parallel_network.loss_and_gradient(X, Y),
        {"one thread": lambda: serial_network.loss_and_gradient(X, Y)},
        roofline=build_two_thread_roofline("one thread"),
    )
