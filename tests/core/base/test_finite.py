"""The kernel that finds bad samples, compared with NumPy."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stellarnn._core.base.finite import find_bad_samples


@pytest.mark.kernel
@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("sample_count", [1, 7, 70])
def test_find_bad_samples_matches_numpy(dtype, sample_count):
    rng = np.random.default_rng(sample_count)
    flux, error = rng.uniform(1, 2, (2, 60, sample_count)).astype(dtype)
    assert find_bad_samples(flux, error, None) is None

    for array in (flux, error):
        for special_value in (np.nan, np.inf, -np.inf, -1e-30, 0):
            array[rng.random(array.shape) < 0.02] = special_value
    error[::5] = 0
    is_valid_error = np.isfinite(error) & (error > 0)
    is_unknown_error = (error == 0) & ~is_valid_error.any(axis=1, keepdims=True)
    expected = ~np.isfinite(flux) | ~(is_valid_error | is_unknown_error)
    assert_array_equal(find_bad_samples(flux, error, None), expected)
