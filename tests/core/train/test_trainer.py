"""Test what all optimisers share: convergence, callbacks and the reasons to stop."""

from threading import Event

import numpy as np
import pytest
from kernel_helpers import CONVERGED_LOSS, REGRESSION_LAYERS, compute_loss, make_regression_data
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn

pytestmark = pytest.mark.kernel

FULL_BATCH_METHODS = ["cg", "backprop"]
METHODS = [*FULL_BATCH_METHODS, "adam"]


@pytest.mark.parametrize("method", METHODS)
def test_fit_converges_to_label_noise(method):
    X, Y = make_regression_data()
    history, _ = snn.Network(REGRESSION_LAYERS).fit(X, Y, method, 600)
    assert history[-1] < CONVERGED_LOSS


@pytest.mark.parametrize("method", METHODS)
def test_early_stopping_restores_best_weights(method):
    X, Y = make_regression_data(30, noise=0.5)
    validation = make_regression_data(300, noise=0.5, seed=1)
    network = snn.Network([6, 30, 2])
    history, reason = network.fit(X, Y, method, 5000, validation=validation, patience=10)
    assert reason == "early_stopping"
    assert network.validation_history.argmin() == len(history) - 11
    assert compute_loss(network, *validation) == pytest.approx(network.validation_history.min())


@pytest.mark.parametrize("method", METHODS)
def test_fit_invariant_to_thread_count(method):
    X, Y = make_regression_data(3000)
    serial = snn.Network(REGRESSION_LAYERS, threads=1)
    serial_history, _ = serial.fit(X, Y, method, 40, batch_size=1500)
    for thread_count in (2, 5):
        network = snn.Network(REGRESSION_LAYERS, threads=thread_count)
        history, _ = network.fit(X, Y, method, 40, batch_size=1500)
        assert_array_equal(network.weights, serial.weights)
        assert_array_equal(history, serial_history)


@pytest.mark.parametrize("method", METHODS)
def test_decay_shrinks_weights(method):
    X, Y = make_regression_data()
    without_decay = snn.Network(REGRESSION_LAYERS)
    with_decay = snn.Network(REGRESSION_LAYERS, decay=0.5)
    without_decay.fit(X, Y, method, 200)
    with_decay.fit(X, Y, method, 200)
    assert np.linalg.norm(with_decay.weights) < np.linalg.norm(without_decay.weights) / 2


@pytest.mark.parametrize("method", METHODS)
def test_callback_returning_true_stops_training(method):
    calls = []

    def stop_at_fourth_call(iteration, loss):
        calls.append((iteration, loss))
        return len(calls) == 4

    X, Y = make_regression_data()
    history, reason = snn.Network(REGRESSION_LAYERS).fit(X, Y, method, callback=stop_at_fourth_call)
    assert reason == "stopped"
    assert calls == list(enumerate(history, 1))


@pytest.mark.parametrize("method", METHODS)
def test_target_loss_stops_training(method):
    X, Y = make_regression_data()
    history, reason = snn.Network(REGRESSION_LAYERS).fit(X, Y, method, target_loss=0.05)
    assert reason == "target_loss"
    assert history[-1] <= 0.05 < history[:-1].min()


@pytest.mark.parametrize("method", FULL_BATCH_METHODS)
def test_zero_gradient_stops_training(method):
    X, Y = make_regression_data()
    network = snn.Network(REGRESSION_LAYERS)
    network.weights = np.zeros(network.weights.size)
    history, reason = network.fit(X, np.zeros(Y.shape), method)
    assert list(history) == [0]
    assert reason == "zero_gradient"
    assert not network.weights.any()


@pytest.mark.parametrize("method", FULL_BATCH_METHODS)
def test_callback_observes_current_weights(method):
    X, Y = make_regression_data()
    network = snn.Network(REGRESSION_LAYERS)
    observed_losses = []

    def record_loss(iteration, loss):
        observed_losses.append(compute_loss(network, X, Y))

    history, _ = network.fit(X, Y, method, 5, callback=record_loss)
    assert_allclose(observed_losses, history, rtol=1e-5)


@pytest.mark.parametrize("method", METHODS)
def test_stop_event_stops_training_immediately(method):
    X, Y = make_regression_data()
    network = snn.Network(REGRESSION_LAYERS)
    stop = Event()
    history, reason = network.fit(X, Y, method, stop=stop, callback=lambda *_: stop.set())
    assert len(history) == 1
    assert reason == "stopped"

    # With the event already set, a second run changes nothing.
    weights_before = network.weights.copy()
    assert network.fit(X, Y, method, stop=stop).reason == "stopped"
    assert_array_equal(network.weights, weights_before)


@pytest.mark.parametrize("method", METHODS)
def test_stop_without_event_type_raises(method):
    with pytest.raises(TypeError, match="Event"):
        snn.Network(REGRESSION_LAYERS).fit(*make_regression_data(), method, stop=True)
