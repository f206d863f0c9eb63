import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from kernel_helpers import LAYER_WIDTHS, ROW_COUNTS, make_random_problem
from numpy.testing import assert_allclose, assert_array_equal

from stellarnn._core.net.layers import ACTIVATIONS

pytestmark = pytest.mark.kernel


@given(LAYER_WIDTHS, ROW_COUNTS, st.sampled_from(ACTIVATIONS))
def test_predict_matches_oracle(layers, row_count, activation):
    network, X, _ = make_random_problem(layers, row_count, activation=activation)
    assert_allclose(network.predict(X), oracles.predict(network, X), atol=5e-6)


@pytest.mark.parametrize("bad_value", [np.nan, np.inf, -np.inf])
def test_predict_non_finite_input_affects_only_one_row(bad_value):
    bad_row = 7
    network, X, _ = make_random_problem([9, 5, 3], 40)
    expected = network.predict(X)
    X[bad_row, 2] = bad_value
    actual = network.predict(X)
    assert np.isnan(actual[bad_row]).all()
    assert_array_equal(np.delete(actual, bad_row, axis=0), np.delete(expected, bad_row, axis=0))
