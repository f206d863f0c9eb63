import math

import numpy as np
import oracles
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from stellarnn._core.infer.preprocess import Preprocessor
from stellarnn.model.preprocessing import Asinh, Normalise, Project, RelativeNoise, Standardise

pytestmark = pytest.mark.kernel


def make_random_steps(sample_count, context_count, rng):
    """Return one preprocessing step of each kind, with random parameters."""
    bounds = np.unique([0, sample_count // 2, sample_count])
    staged_count = sample_count + context_count + len(bounds)
    basis = np.linalg.qr(rng.normal(size=(sample_count, math.ceil(sample_count / 3)))).Q
    spike_gain = rng.uniform(0.1, 2, sample_count).astype(np.float32)
    return [
        Normalise(rng.uniform(0.5, 1, sample_count)),
        RelativeNoise(bounds),
        Asinh(rng.uniform(0.1, 30, staged_count).astype(np.float32)),
        Standardise(*rng.normal(size=(3, staged_count)).astype(np.float32)),
        Project(np.ascontiguousarray(basis, np.float32), spike_gain if sample_count > 3 else None),
    ]


@given(
    sample_count=st.sampled_from([1, 3, 4, 5, 7, 8, 9, 16, 17, 70]),
    row_count=st.sampled_from([1, 15, 16, 17, 64, 65, 130]),
    context_count=st.integers(0, 2),
    dtype=st.sampled_from([np.float32, np.float64]),
)
def test_compute_features_matches_oracle(sample_count, row_count, context_count, dtype):
    rng = np.random.default_rng(sample_count)
    steps = make_random_steps(sample_count, context_count, rng)
    column_count = sample_count + context_count
    values, signed_errors = rng.normal(size=(2, row_count, column_count)).astype(dtype)
    for errors in (np.abs(signed_errors), None):
        actual = Preprocessor(column_count, steps).compute_features(values, errors)
        assert_allclose(actual, oracles.compute_features(steps, values, errors), atol=1e-4)


def test_preprocessor_steps_out_of_order_raises():
    steps = make_random_steps(8, 0, np.random.default_rng(0))
    with pytest.raises(ValueError, match=r"steps must be normalise, noise.*got \['project'"):
        Preprocessor(8, steps[::-1])
