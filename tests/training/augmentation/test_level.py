import numpy as np
from numpy.testing import assert_allclose

from stellarnn.model.inputs import InputArrays
from stellarnn.training.augmentation import multiply_by_exp


def test_multiply_by_exp_scales_values_and_errors_to_unit_level():
    rows = InputArrays(np.array([[2.0, -2.0]]), np.array([[0.2, 0.2]]))
    scaled = multiply_by_exp(rows, np.log([1, 3]))
    assert_allclose(scaled.values, [[0.5, -1.5]], rtol=1e-6)
    assert_allclose(scaled.errors, [[0.05, 0.15]], rtol=1e-6)
