import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernel_helpers import CLASSIFIER_LOSSES, LAYER_WIDTHS, ROW_COUNTS, make_random_problem
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn._core.net.layers import ACTIVATIONS, LOSSES

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("loss", LOSSES)
@given(LAYER_WIDTHS, ROW_COUNTS, st.sampled_from(ACTIVATIONS), st.booleans(), st.booleans())
def test_gradient_matches_oracle(loss, layers, row_count, activation, has_weights, has_variances):
    decay = 0.01 if has_weights else 0
    network, X, Y = make_random_problem(layers, row_count, loss, activation=activation, decay=decay)
    rng = np.random.default_rng(0)
    label_options = {}
    if has_weights:
        label_options["weight"] = rng.integers(0, 3, Y.shape) / 2
    if has_variances:
        label_options["variance"] = rng.random(Y.shape)

    actual_loss, gradient = network.loss_and_gradient(X, Y, **label_options)
    expected_loss, expected = oracles.compute_loss_and_gradient(network, X, Y, **label_options)
    assert actual_loss == pytest.approx(expected_loss, rel=1e-5, abs=1e-6)
    assert_allclose(gradient, expected, atol=1e-5 * (np.abs(expected).max() + 0.1))


@pytest.mark.parametrize("loss", LOSSES)
def test_gradient_matches_finite_differences(loss):
    network, X, Y = make_random_problem([5, 4, 3], 40, loss, decay=0.1)
    label_options = {
        "weight": np.linspace(0, 2, 120).reshape(40, 3),
        "variance": np.full((40, 3), 0.3),
    }

    def compute_shifted_loss(shift):
        weights = network.weights + shift
        return oracles.compute_loss_and_gradient(network, X, Y, **label_options, weights=weights)[0]

    step = 1e-6
    expected = [
        (compute_shifted_loss(shift) - compute_shifted_loss(-shift)) / (2 * step)
        for shift in step * np.eye(network.weights.size)
    ]
    _, gradient = network.loss_and_gradient(X, Y, **label_options)
    assert_allclose(gradient, expected, atol=1e-5)


@pytest.mark.parametrize("loss", CLASSIFIER_LOSSES)
def test_classifier_loss_exact_for_extreme_logits(loss):
    network = snn.Network([1, 3], loss=loss)
    network.weights = [500, 0, -500, 0, 0, 0]
    actual_loss, gradient = network.loss_and_gradient([[1]], [[0, 0, 1]])
    assert actual_loss == pytest.approx(1000)
    assert_allclose(gradient[:3], [1, 0, -1], atol=1e-6)
