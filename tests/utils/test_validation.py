import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stellarnn._utils.validation import as_real_array, check_integer, check_matrix, require_finite


def test_check_integer_error_names_parameter_bound_and_value():
    with pytest.raises(ValueError, match="epochs must be at least 1, not 0"):
        check_integer("epochs", 0, low=1)
    with pytest.raises(TypeError, match="epochs must be an integer, not True"):
        check_integer("epochs", True, low=1)


@pytest.mark.parametrize("values", [[1, None], np.ma.array([1, 2], mask=[False, True])])
def test_as_real_array_missing_values_become_nan(values):
    assert_array_equal(as_real_array("flux", values), [1, np.nan])


def test_require_finite_scalar_error_names_parameter():
    with pytest.raises(ValueError, match="but flux is inf"):
        require_finite("flux", np.array(np.inf))


def test_check_matrix_wrong_shape_raises():
    with pytest.raises(ValueError, match=r"shape \(rows, 3\), not \(2, 2\)"):
        check_matrix("inputs", np.eye(2), columns=3)
