import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernel_helpers import ROW_COUNTS, make_random_problem
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn._core.net.layers import ACTIVATIONS

pytestmark = pytest.mark.kernel


@given(
    layers=st.lists(st.integers(1, 70), min_size=2, max_size=5),
    row_count=ROW_COUNTS,
    activation=st.sampled_from(ACTIVATIONS),
)
def test_bfloat16_close_to_oracle(layers, row_count, activation):
    network, X, Y = make_random_problem(
        layers, row_count, activation=activation, precision="bfloat16"
    )
    expected = oracles.predict(network, X)
    assert_allclose(network.predict(X), expected, atol=0.03 * max(abs(expected).max(), 1))

    loss, gradient = network.loss_and_gradient(X, Y)
    expected_loss, expected_gradient = oracles.compute_loss_and_gradient(network, X, Y)
    assert loss == pytest.approx(expected_loss, rel=0.03, abs=0.003)
    tolerance = 0.03 * np.linalg.norm(expected_gradient) + 0.01
    assert np.linalg.norm(gradient - expected_gradient) < tolerance


def test_bfloat16_training_loss_close_to_float32():
    layers = [40, 64, 64, 1]
    _, X, _ = make_random_problem(layers, 4000)
    Y = np.sin(X[:, :1] + X[:, 1:2])
    final_losses = {}
    for precision in ("float32", "bfloat16"):
        network = snn.Network(layers, precision=precision)
        final_losses[precision] = network.fit(X, Y, "adam", max_iter=15).history[-1]
    assert final_losses["bfloat16"] < 1.1 * final_losses["float32"] < 0.1
