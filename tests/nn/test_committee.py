"""`Committee.fit` and `Committee.predict`."""

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import ARRAY_LAYOUTS

from stellarnn.nn import Committee

X = np.random.default_rng(0).uniform(-1, 1, (2000, 3))
# The two targets have very different scales.
Y = np.column_stack([5000 + 900 * np.sin(2 * X[:, 0]), 1e-3 * X[:, 1] * X[:, 2]])


def standardise(array):
    return (array - array.mean(axis=0)) / array.std(axis=0)


def assert_accurate(estimates, labels):
    """Assert that the mean error of each target is below 5% of its standard deviation."""
    assert (np.abs(estimates - labels).mean(axis=0) < 0.05 * Y.std(axis=0)).all()


@pytest.mark.parametrize("scale", [1, 1e-40, 1e-200])
def test_fit_any_input_scale_stays_accurate(scale):
    inputs = np.column_stack([X + 50, np.full(len(X), 0.1), np.zeros(len(X))]) * scale
    committee = Committee().fit(inputs[:1500], Y[:1500], max_iter=200)
    assert_accurate(committee.predict(inputs[1500:]), Y[1500:])


def test_predict_returns_mean_and_scatter_of_members():
    inputs = standardise(X)
    committee = Committee(members=4).fit(inputs, standardise(Y), max_iter=5)
    member_outputs = np.array([network.predict(inputs) for network in committee.networks])
    mean, std = committee.predict(inputs, return_std=True)
    assert_allclose(mean, member_outputs.mean(axis=0), atol=1e-5)
    assert_allclose(std, member_outputs.std(axis=0), atol=1e-5)
    assert std.mean() > 0.01


def test_fit_gaussian_loss_learns_scatter_beyond_label_errors():
    intrinsic_scatter = 20 + 15 * X[:, 0]
    label_error = 10
    noise = np.random.default_rng(1).normal(0, np.hypot(intrinsic_scatter, label_error))
    committee = Committee([4], loss="gaussian", decay=1e-3)
    committee.fit(X, 100 * X[:, 1] + noise, variance=label_error**2)
    mean, std = committee.predict(X, return_std=True)
    assert mean.shape == (len(X),)
    assert np.median(std / intrinsic_scatter) == pytest.approx(1, abs=0.07)


def test_fit_missing_labels_stays_accurate():
    is_known = np.random.default_rng(1).random(Y.shape) < 0.5
    committee = Committee().fit(X, np.where(is_known, Y, np.nan), weight=is_known, max_iter=200)
    assert_accurate(committee.predict(X), Y)


@pytest.mark.parametrize("scale", [1, 1e-30, 1e29])
def test_fit_downweights_uncertain_labels(scale):
    label_errors = np.where(np.arange(len(X)) % 2, 300.0, 0.01)
    labels = X[:, 0] + np.random.default_rng(1).normal(0, label_errors)
    variance = (label_errors * scale) ** 2
    committee = Committee([3]).fit(X, labels * scale, max_iter=100, variance=variance)
    assert np.abs(committee.predict(X) / scale - X[:, 0]).mean() < 0.01


@pytest.mark.parametrize("loss", ["cross_entropy", "partial_label"])
def test_fit_classifying_loss_predicts_probabilities(loss):
    true_classes = X.argmax(axis=1)
    labels = np.eye(3)[true_classes]
    if loss == "partial_label":  # every label includes one wrong class too
        wrong_classes = (true_classes + np.random.default_rng(1).integers(1, 3, len(X))) % 3
        labels += np.eye(3)[wrong_classes]
    probabilities = Committee([6], loss=loss, decay=1e-4).fit(X, labels, max_iter=100).predict(X)
    assert_allclose(probabilities.sum(axis=1), 1)
    assert np.mean(probabilities.argmax(axis=1) == true_classes) > 0.97


@pytest.mark.parametrize("method", ["cg", "adam"])
def test_fit_invariant_to_thread_count(method):
    callback_arguments = set()

    def record_call(member, iteration, loss):
        callback_arguments.add((member, iteration))

    serial = Committee(threads=1).fit(X, Y, method, max_iter=4)
    parallel = Committee(threads=2).fit(X, Y, method, max_iter=4, callback=record_call)
    assert_array_equal(serial.predict(X), parallel.predict(X))
    assert callback_arguments == {
        (member, iteration) for member in range(3) for iteration in range(1, 5)
    }


@pytest.mark.parametrize("layout", ARRAY_LAYOUTS)
def test_fit_invariant_to_array_layout(layout):
    contiguous = np.round(9 * X[:99]).astype(np.float32)
    converted = ARRAY_LAYOUTS[layout](contiguous)
    expected = Committee().fit(contiguous, contiguous, max_iter=3).predict(contiguous)
    actual = Committee().fit(converted, converted, max_iter=3).predict(converted)
    assert_array_equal(actual, expected)


def test_predict_ignores_inputs_constant_in_training():
    # This column varies only in the last bit.
    nearly_constant = np.where(X[:, 1] > 0, np.float32(0.1), np.nextafter(np.float32(0.1), 1))
    inputs = np.column_stack([X, nearly_constant, np.zeros(len(X))]).astype(np.float32)
    committee = Committee().fit(inputs, Y, max_iter=20)
    changed_inputs = np.add(inputs, [0, 0, 0, 1, 500])
    assert_array_equal(committee.predict(changed_inputs), committee.predict(inputs))


@pytest.mark.parametrize(
    ("call", "error_type", "message"),
    [
        (lambda: Committee().predict(X), ValueError, "call fit first"),
        (lambda: Committee().fit(X * np.nan, Y), ValueError, "X must be finite"),
        (lambda: Committee(members=0), ValueError, "members"),
        (lambda: Committee().fit(X[:, :0], Y), ValueError, "width"),
        (
            lambda: Committee(loss="cross_entropy").fit(X, X[:, 0] > 0),
            ValueError,
            "each of two classes",
        ),
        (lambda: Committee().fit(X, Y, weight=0), ValueError, "nothing to learn"),
        (lambda: Committee().fit(X, Y * u.K), TypeError, "Y is in K"),
    ],
)
def test_committee_invalid_argument_raises(call, error_type, message):
    with pytest.raises(error_type, match=message):
        call()


def test_fit_validation_with_unit_raises():
    X = np.arange(8.0).reshape(4, 2)
    with pytest.raises(TypeError, match=r"validation\[1\] is in K"):
        Committee().fit(X, X, validation=(X, X * u.K))
