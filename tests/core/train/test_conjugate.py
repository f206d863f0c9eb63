"""Test conjugate gradients, with their line search and preconditioner."""

from itertools import pairwise

import numpy as np
import oracles
import pytest
from kernel_helpers import CONVERGED_LOSS, REGRESSION_LAYERS, compute_loss, make_regression_data
from numpy.testing import assert_allclose

import stellarnn as snn

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("precondition", [True, False])
def test_cg_linear_network_finds_ridge_solution(precondition):
    X, Y = make_regression_data()
    network = snn.Network([6, 2], decay=0.3)
    network.fit(X, Y, precondition=precondition)
    design = np.column_stack([X, np.ones(len(X))])
    penalty = np.diag([0.3] * 6 + [0])  # the bias does not decay
    expected = np.linalg.solve(design.T @ design / len(X) + penalty, design.T @ Y / len(X))
    assert_allclose(network.weights, expected.ravel(), atol=5e-4)


@pytest.mark.parametrize("layers", [[6, 5, 2], [6, 20, 4, 2]], ids=["cached", "uncached"])
def test_cg_steps_follow_polak_ribiere_and_strong_wolfe(layers):
    X, Y = make_regression_data()
    # networks[i] has the weights after i iterations.
    networks = [snn.Network(layers, decay=0.01) for _ in range(7)]
    for iteration_count in range(1, len(networks)):
        networks[iteration_count].fit(X, Y, max_iter=iteration_count, precondition=False)

    _, initial_gradient = oracles.compute_loss_and_gradient(networks[0], X, Y)
    direction = -initial_gradient
    for before, after in pairwise(networks):
        old_loss, old_gradient = oracles.compute_loss_and_gradient(before, X, Y)
        new_loss, new_gradient = oracles.compute_loss_and_gradient(after, X, Y)
        step = after.weights - before.weights
        cosine = step @ direction / np.linalg.norm(step) / np.linalg.norm(direction)
        assert cosine > 0.9999
        assert new_loss <= old_loss + 1e-4 * (old_gradient @ step)
        assert abs(new_gradient @ step) <= 0.201 * abs(old_gradient @ step)
        beta = new_gradient @ (new_gradient - old_gradient) / (old_gradient @ old_gradient)
        direction = max(0, beta) * direction - new_gradient


def test_cg_history_decreases_to_true_loss():
    X, Y = make_regression_data(1300)
    network = snn.Network([6, 5, 3, 2], decay=1e-3)
    history, reason = network.fit(X, Y, max_iter=90)
    assert len(history) == 90
    assert reason == "max_iter"
    assert (np.diff(history) < 0).all()
    expected_loss, _ = oracles.compute_loss_and_gradient(network, X, Y)
    assert history[-1] == pytest.approx(expected_loss, rel=1e-5)


def test_preconditioner_collinear_inputs_converge_faster():
    X, Y = make_regression_data()
    X = X @ (np.eye(6) * 0.1 + 1)
    preconditioned = snn.Network(REGRESSION_LAYERS).fit(X, Y, max_iter=60, precondition=True)
    plain = snn.Network(REGRESSION_LAYERS).fit(X, Y, max_iter=60, precondition=False)
    assert preconditioned.history[-1] < plain.history[-1] / 2


@pytest.mark.parametrize("scale", [1e-30, 1e10, 1e17, 1e30])
def test_cg_extreme_input_scale_keeps_weights_finite(scale):
    X, Y = make_regression_data()
    X = X * scale
    network = snn.Network([6, 2])
    initial_loss = compute_loss(network, X, Y)
    network.fit(X, Y, max_iter=50)
    assert np.isfinite(network.weights).all()
    assert not compute_loss(network, X, Y) > initial_loss  # either may be NaN


def test_cg_tiny_label_weights_converges():
    X, Y = make_regression_data()
    network = snn.Network(REGRESSION_LAYERS)
    network.fit(X, Y, max_iter=200, weight=1e-20)
    assert compute_loss(network, X, Y) < CONVERGED_LOSS
