"""The Python interface of `Network`. tests/core checks the numerics of its kernels."""

import pickle
import tracemalloc

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ARRAY_LAYOUTS

import stellarnn as snn

X = np.random.default_rng(0).integers(-3, 4, (90, 5)).astype(np.float32)
Y = X[:, :2] - X[:, 2:4]


def make_network(**options):
    return snn.Network([5, 4, 2], **options)


def corrupt_element(array, value):
    """Return a float64 copy of `array` with `value` at [3, 1]."""
    array = array.astype(float)
    array[3, 1] = value
    return array


def test_weights_hold_matrix_then_biases():
    network = snn.Network([2, 3])
    network.weights = np.arange(9)
    assert network.weights.dtype == np.float32
    outputs = network.predict([[0, 0], [1, 0], [0, 1]])
    assert_array_equal(outputs, [[6, 7, 8], [6, 8, 10], [9, 11, 13]])
    loss, _ = network.loss_and_gradient([[0, 0], [0, 0]], [[6, 7, 4], [6, 7, 8]])
    assert loss == 4


def test_seed_determines_initial_weights():
    assert_array_equal(make_network(seed=1).weights, make_network(seed=1).weights)
    assert not np.array_equal(make_network(seed=1).weights, make_network(seed=2).weights)


@pytest.mark.parametrize("layout", ARRAY_LAYOUTS)
def test_network_invariant_to_array_layout(layout):
    inputs = ARRAY_LAYOUTS[layout](X)
    labels = ARRAY_LAYOUTS[layout](Y)
    network = make_network()
    reference = make_network()
    assert_array_equal(network.predict(inputs), reference.predict(X))
    assert_array_equal(network.predict(inputs[:1]), reference.predict(X[:1]))

    _, gradient = network.loss_and_gradient(inputs, labels)
    _, reference_gradient = reference.loss_and_gradient(X, Y)
    assert_array_equal(gradient, reference_gradient)

    network.fit(inputs, labels, max_iter=5, validation=(inputs, labels))
    reference.fit(X, Y, max_iter=5, validation=(X, Y))
    assert_array_equal(network.weights, reference.weights)
    assert_array_equal(inputs, X)  # the caller's array is unchanged


@pytest.mark.parametrize("dtype", ["f4", "f8", ">f4", "i2"])
def test_predict_large_input_avoids_full_copy(dtype):
    network = snn.Network([50, 4, 1])
    inputs = np.ones((200_000, 50), dtype)
    tracemalloc.start()
    outputs = network.predict(inputs)
    _, peak_bytes = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak_bytes < outputs.nbytes + 5e6
    assert (outputs == outputs[0]).all()


def test_predict_empty_input_returns_empty_output():
    assert make_network().predict(np.empty((0, 5))).shape == (0, 2)


def test_predict_masked_row_returns_nan():
    inputs = np.ma.masked_invalid(corrupt_element(X, np.nan))[:5]
    outputs = make_network().predict(inputs)
    assert_array_equal(np.isnan(outputs).all(axis=1), np.arange(5) == 3)


def test_loss_and_gradient_ignores_labels_of_zero_weight():
    network = make_network()
    nan_labels = corrupt_element(Y, np.nan)
    weight = np.isfinite(nan_labels)
    nan_loss, nan_gradient = network.loss_and_gradient(X, nan_labels, weight)
    loss, gradient = network.loss_and_gradient(X, corrupt_element(Y, 1e6), weight)
    assert nan_loss == loss
    assert_array_equal(nan_gradient, gradient)


def test_loss_and_gradient_row_weight_equals_repetition():
    network = make_network()
    weight = np.arange(len(X)) % 3  # with a mean of 1
    _, weighted_gradient = network.loss_and_gradient(X, Y, weight)
    _, repeated_gradient = network.loss_and_gradient(X.repeat(weight, 0), Y.repeat(weight, 0))
    assert_allclose(weighted_gradient, repeated_gradient, atol=1e-5)


def test_fit_leaves_previous_weight_array_unchanged():
    network = make_network()
    previous_weights = network.weights
    network.fit(X, Y, max_iter=3)
    assert_array_equal(previous_weights, make_network().weights)


def test_fit_callback_exception_propagates_and_keeps_progress():
    def raise_at_iteration_5(iteration, loss):
        if iteration == 5:
            raise ZeroDivisionError

    network = make_network()
    with pytest.raises(ZeroDivisionError):
        network.fit(X, Y, callback=raise_at_iteration_5)
    reference = make_network()
    reference.fit(X, Y, max_iter=5)
    assert_array_equal(network.weights, reference.weights)


def test_pickle_round_trip_keeps_adam_state():
    network = make_network()
    network.fit(X, Y, "adam", max_iter=3)
    restored = pickle.loads(pickle.dumps(network))
    expected = network.fit(X, Y, "adam", max_iter=3)
    actual = restored.fit(X, Y, "adam", max_iter=3)
    assert_array_equal(actual.history, expected.history)


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: snn.Network([5]), "inputs and outputs"),
        (lambda: snn.Network(5), "list of widths"),
        (lambda: snn.Network([5, 0, 2]), "width must be at least 1"),
        (lambda: snn.Network([5, 2.5]), "width must be an integer"),
        (lambda: snn.Network([10**6, 10**6]), "may have 10,000,000 weights"),
        (lambda: snn.Network([5, 3], loss="gaussian"), "even number of outputs"),
        (lambda: make_network(activation="relu"), "'tanh', 'sigmoid'"),
        (lambda: make_network(loss="huber"), "loss must be one of"),
        (lambda: make_network(decay=-1), "decay"),
        (lambda: setattr(make_network(), "weights", [1, 2]), r"shape \(34,\)"),
        (lambda: setattr(make_network(), "weights", np.full(34, np.nan)), "weights must be finite"),
        (lambda: make_network().predict(X[0]), r"\(rows, 5\), not \(5,\)"),
        (lambda: make_network().predict(X.T), r"\(rows, 5\), not \(5, 90\)"),
        (lambda: make_network().predict(None), "real numbers"),
        (lambda: make_network().fit(X, Y[1:]), r"Y must have the shape \(90, 2\)"),
        (lambda: make_network().fit(X[:0], Y[:0]), "no rows"),
        (lambda: make_network().fit(corrupt_element(X, np.nan), Y), r"finite.*X\[3, 1\] is nan"),
        (lambda: make_network().fit(X, corrupt_element(Y, np.inf)), r"finite.*Y\[3, 1\] is inf"),
        (lambda: make_network().fit(corrupt_element(X, 1e300), Y), "small enough for float32"),
        (
            lambda: make_network().fit(X, Y, validation=(corrupt_element(X, np.nan), Y)),
            "validation X",
        ),
        (lambda: make_network().fit(X, Y, validation=X), r"validation must be \(X, Y\)"),
        (lambda: make_network().fit(X, Y, weight=-1), "weight must be non-negative"),
        (lambda: make_network().fit(X, Y, variance=[1, 2, 3]), "one value per row"),
        (lambda: make_network().fit(X, Y, "newton"), "method must be one of"),
        (lambda: make_network().fit(X, Y, max_iter=0), "max_iter"),
        (lambda: make_network().fit(X, Y, "adam", learning_rate=0), "learning_rate"),
        (lambda: make_network().fit(X, Y, callback=3), "callback"),
        (lambda: make_network(loss="cross_entropy").fit(X, Y), "non-negative"),
        (
            lambda: make_network().loss_and_gradient(corrupt_element(X, np.inf), Y),
            r"X\[3, 1\] is inf",
        ),
    ],
)
def test_network_invalid_argument_raises(call, message):
    with pytest.raises((ValueError, TypeError), match=message):
        call()


def test_predict_list_with_masked_row_returns_nan():
    outputs = snn.Network([2, 3, 1]).predict([np.ma.array([1, 2], mask=[0, 1]), [1, 2]])
    assert np.isnan(outputs[:, 0]).tolist() == [True, False]
