"""The Legendre basis of smooth curves."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn.model.continuum_basis import build_legendre_basis


def test_build_legendre_basis_uses_log_wavelength():
    basis = build_legendre_basis(np.geomspace(400, 900, 50), degree=2)
    x = np.linspace(-1, 1, 50)
    assert_allclose(basis, np.column_stack([x, (3 * x**2 - 1) / 2]), atol=1e-12)


@pytest.mark.parametrize(("sample_count", "degree"), [(4, 1), (40, 5), (1000, 12)])
def test_build_legendre_basis_limits_degree_by_sample_count(sample_count, degree):
    assert build_legendre_basis(np.linspace(400, 900, sample_count)).shape == (sample_count, degree)
