"""Principal component analysis."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn.training.pca import compute_principal_components, remove_projection


@pytest.mark.parametrize("column_count", [20, 1600], ids=["eigh", "randomised SVD"])
def test_compute_principal_components_spans_low_rank_data(column_count):
    rng = np.random.default_rng(0)
    data = rng.normal(size=(50, 3)) @ rng.normal(size=(3, column_count))
    basis, amplitudes = compute_principal_components(data, 3)
    assert_allclose(basis.T @ basis, np.eye(3), atol=1e-10)
    assert_allclose(remove_projection(basis, data), 0, atol=1e-10)
    assert_allclose(amplitudes, np.sqrt(np.mean((data @ basis) ** 2, axis=0)))
    assert (np.diff(amplitudes) < 0).all()
