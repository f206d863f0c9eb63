"""The kernel that blends model atmospheres, compared with NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn._core.sim.blend import blend_rows


@pytest.mark.kernel
@pytest.mark.parametrize("sample_count", [16, 17, 31, 513])
def test_blend_rows_matches_numpy(sample_count):
    rng = np.random.default_rng(0)
    log2_flux = rng.normal(0, 10, (9, sample_count)).astype(np.float32)
    model_index = rng.integers(9, size=(70, 8))
    weights = rng.random((70, 8), np.float32) / 4
    thread_count = 2
    expected = 2 ** np.einsum("nk,nkc->nc", weights.astype(float), log2_flux[model_index])
    assert_allclose(blend_rows(log2_flux, model_index, weights, thread_count), expected, rtol=1e-5)
