import numpy as np
from numpy.testing import assert_allclose

from stellarnn.training.scoring import Comparison


def test_comparison_logarithmic_target_uses_log_residuals():
    comparison = Comparison(
        estimates=np.array([[100.0, 100.0]]),
        errors=np.array([[3.0, 3.0]]),
        labels=np.array([[110.0, 110.0]]),
        label_errors=np.array([[4.0, 4.0]]),
        is_log=np.array([False, True]),
    )
    assert_allclose(comparison.transformed_residuals, [[10, np.log(1.1)]])
    assert_allclose(comparison.normalized_residuals, [[2, 20 * np.log(1.1)]])
