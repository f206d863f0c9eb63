import numpy as np
import oracles
import pytest
from kernel_helpers import make_random_problem
from numpy.testing import assert_allclose, assert_array_equal

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize(
    ("layers", "row_count"),
    [([54, 7, 7, 4], 20_000), ([93, 16, 16, 17], 20_000), ([343, 128, 64, 6], 1500)],
)
def test_gradient_and_prediction_invariant_to_threads_and_chunks(layers, row_count):
    network, X, Y = make_random_problem(layers, row_count, threads=1)
    serial_loss, serial_gradient = network.loss_and_gradient(X, Y)
    serial_outputs = network.predict(X)
    _, oracle_gradient = oracles.compute_loss_and_gradient(network, X, Y)
    assert_allclose(serial_gradient, oracle_gradient, atol=1e-5)

    for thread_count in (2, 3, 7):
        network.threads = thread_count
        loss, gradient = network.loss_and_gradient(X, Y)
        assert loss == serial_loss
        assert_array_equal(gradient, serial_gradient)
        assert_array_equal(network.predict(X), serial_outputs)

    chunks = np.split(X, [1, 8, 30, 100, 777])
    assert_array_equal(np.vstack([network.predict(chunk) for chunk in chunks]), serial_outputs)
