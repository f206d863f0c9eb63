"""The validation of training examples."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stellarnn.nn.datasets import check_examples, check_validation

X = np.ones((2, 3))


def test_check_examples_broadcasts_and_clears_missing_labels():
    Y = [[1, 2], [np.nan, np.nan]]
    examples = check_examples(X, Y, weight=[1, 0], variance=4, loss="squared")
    assert_array_equal(examples.Y, [[1, 2], [0, 0]])
    assert_array_equal(examples.weight, [[1, 1], [0, 0]])
    assert_array_equal(examples.variance, [[4, 4], [0, 0]])


def test_check_validation_without_labels_raises():
    with pytest.raises(TypeError, match="validation must start with X and Y"):
        check_validation((X, None), loss="squared", input_count=3, target_count=1)
