"""`Scaling`."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from stellarnn.nn.scaling import Scaling


def test_apply_standardises_and_invert_restores():
    values = np.random.default_rng(0).normal([5000, 0], [900, 1e-200], (100, 2))
    scaling = Scaling.from_values(values)
    scaled = scaling.apply(values)
    assert_allclose(scaled.mean(axis=0), 0, atol=1e-6)
    assert_allclose(scaled.std(axis=0), 1, rtol=1e-6)
    assert_allclose(scaling.invert(scaled), values, rtol=1e-4)


def test_from_values_skips_zero_weights():
    scaling = Scaling.from_values(np.array([[1.0], [3], [99]]), weight=np.array([[1], [1], [0]]))
    assert_allclose([scaling.offset, scaling.scale], [[2], [1]])


def test_apply_constant_column_returns_zero():
    scaling = Scaling.from_values(np.full((5, 1), 0.1))
    assert_array_equal(scaling.apply(np.array([[500.0]])), [[0]])
