"""The kernel that applies a sparse resampling matrix, compared with NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse

from stellarnn._core.sim.resample import resample_spectra


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("row_count", [0, 1, 7, 8, 9, 70])
def test_resample_spectra_matches_numpy(dtype, row_count):
    rng = np.random.default_rng(row_count)
    dense = rng.random((9, 21)) * (rng.random((9, 21)) < 0.2)
    matrix = sparse.csr_array(dense)
    values = rng.random((row_count, 21)).astype(dtype)
    flux = resample_spectra(matrix, values, in_quadrature=False, thread_count=2)
    assert_allclose(flux, values @ dense.T, rtol=1e-6)
    error = resample_spectra(matrix, values, in_quadrature=True, thread_count=2)
    assert_allclose(error, np.sqrt(values**2 @ dense.T**2), rtol=1e-6)
