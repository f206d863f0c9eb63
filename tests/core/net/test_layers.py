import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn._core.net.layers import ACTIVATIONS

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("activation", ACTIVATIONS)
def test_activation_accurate_over_whole_range(activation):
    network = snn.Network([1, 1, 1], activation)
    network.weights = [1, 0, 1, 0]  # both layers are the identity
    X = np.r_[np.linspace(-20, 20, 40_001), 1e30, -1e30].astype(np.float32)[:, None]
    with np.errstate(over="ignore"):
        expected = oracles.ACTIVATIONS[activation](X.astype(float))
    assert_allclose(network.predict(X), expected, atol=5e-7)
