"""The kernel applies the formulas that the preprocessing steps document."""

import numpy as np
from numpy.testing import assert_allclose

from stellarnn._core.infer.preprocess import Preprocessor
from stellarnn.model.preprocessing import Asinh, Normalise, RelativeNoise, Standardise


def test_elementwise_steps_match_formulas():
    gain, offset, floor = (np.full(4, value, np.float32) for value in (3, 1, -4))
    steps = [
        Normalise(weight=np.full(2, 0.5)),
        RelativeNoise(bounds=np.array([0, 2])),
        Asinh(gain),
        Standardise(offset, gain, floor),
    ]
    [features] = Preprocessor(2, steps).compute_features(
        np.array([[-1.0, 3]]), np.array([[0.2, 0.2]])
    )
    normalised = np.array([-0.5, 1.5, 0.1, 1])  # two samples, their noise, and "has errors"
    assert_allclose(features, np.maximum((np.arcsinh(3 * normalised) - 1) * 3, -4), rtol=1e-5)
