import numpy as np
import oracles
import pytest
from kernel_helpers import CONVERGED_LOSS, REGRESSION_LAYERS, compute_loss, make_regression_data
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn

pytestmark = pytest.mark.kernel


def test_backprop_matches_oracle():
    X, Y = make_regression_data()
    network = snn.Network(REGRESSION_LAYERS, "sigmoid", decay=0.01)
    expected = network.weights.astype(float)
    velocity = 0
    for _ in range(20):
        _, gradient = oracles.compute_loss_and_gradient(network, X, Y, weights=expected)
        velocity = 0.5 * velocity - 0.2 * gradient
        expected += velocity
    network.fit(X, Y, "backprop", 20, learning_rate=0.2, momentum=0.5)
    assert_allclose(network.weights, expected, atol=1e-5)


def test_adam_matches_oracle():
    X, Y = make_regression_data()
    network = snn.Network(REGRESSION_LAYERS, decay=0.01)
    expected = network.weights.astype(float)
    first_moment = second_moment = 0
    for step in range(1, 21):
        _, gradient = oracles.compute_loss_and_gradient(network, X, Y, weights=expected)
        first_moment = 0.9 * first_moment + 0.1 * gradient
        second_moment = 0.999 * second_moment + 0.001 * gradient**2
        rms = np.sqrt(second_moment / (1 - 0.999**step))
        expected -= 0.01 * first_moment / (1 - 0.9**step) / (rms + 1e-8)
    network.fit(X, Y, "adam", 20, learning_rate=0.01, batch_size=len(X))
    assert_allclose(network.weights, expected, atol=1e-5)


def test_adam_epoch_uses_each_row_once():
    X, Y = make_regression_data(1001)
    network = snn.Network(REGRESSION_LAYERS)
    initial_loss = compute_loss(network, X, Y)
    history, _ = network.fit(X, Y, "adam", 2, learning_rate=1e-12, batch_size=37)
    assert_allclose(history, initial_loss, rtol=1e-6)


def test_adam_resumes_exactly_and_on_new_data():
    X, Y = make_regression_data()
    uninterrupted = snn.Network(REGRESSION_LAYERS)
    uninterrupted.fit(X, Y, "adam", 6)
    resumed = snn.Network(REGRESSION_LAYERS)
    for _ in range(3):
        resumed.fit(X, Y, "adam", 2)
    assert_array_equal(resumed.weights, uninterrupted.weights)

    for epoch in range(300):
        resumed.fit(*make_regression_data(500 + epoch, seed=epoch), "adam", 1, learning_rate=0.01)
    assert compute_loss(resumed, *make_regression_data(seed=999)) < CONVERGED_LOSS


@pytest.mark.parametrize("method", ["backprop", "adam"])
@pytest.mark.parametrize("options", [{}, {"batch_size": 600}, {"batch_size": 600, "max_iter": 1}])
def test_divergence_keeps_loss_at_or_below_initial(method, options):
    X, Y = make_regression_data()
    network = snn.Network(REGRESSION_LAYERS)
    initial_loss = compute_loss(network, X, Y)
    assert network.fit(X, Y, method, learning_rate=1e25, **options).reason == "diverged"
    assert compute_loss(network, X, Y) <= initial_loss


class EventSetAtSecondPoll:
    """A stub of `threading.Event` that is set from the second call of `is_set` on."""

    poll_count = 0

    def is_set(self):
        self.poll_count += 1
        return self.poll_count > 1


def test_adam_stopped_within_epoch_keeps_progress():
    X, Y = make_regression_data(300_000)
    network = snn.Network([6, 40, 2])
    initial_loss = compute_loss(network, X, Y)
    assert network.fit(X, Y, "adam", batch_size=1, stop=EventSetAtSecondPoll()).reason == "stopped"
    assert compute_loss(network, X, Y) < initial_loss / 2


def test_adam_clip_recovers_from_outlying_gradient():
    X, Y = make_regression_data()

    def train_with_corrupted_epoch(clip):
        network = snn.Network(REGRESSION_LAYERS)
        network.fit(X, Y, "adam", 50, clip=clip)
        network.fit(X, 1e6 * Y, "adam", 1, batch_size=600, clip=clip)
        network.fit(X, Y, "adam", 300, clip=clip)
        return compute_loss(network, X, Y)

    assert train_with_corrupted_epoch(clip=2) < CONVERGED_LOSS < train_with_corrupted_epoch(clip=0)
