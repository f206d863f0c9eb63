"""`FeatureLayout` against the features that the preprocessing kernel computes."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from stellarnn._core.infer.preprocess import Preprocessor
from stellarnn.model.feature_layout import FeatureLayout
from stellarnn.model.preprocessing import Normalise, Project, RelativeNoise
from stellarnn.model.serialization.model_file import list_shipped_names, load_model

# One row: 6 samples with a mean of 2, 1 context column, and 2 auxiliary inputs, the last missing.
SAMPLES = np.array([1.0, 3, 2, 2, 1, 3])
VALUES = np.array([[*SAMPLES, 7, 14, np.nan]])
ERRORS = np.array([[0.2, 0.2, 0.2, 0.6, 0.6, 0.6, 0, 0, 0]])
INITIAL_STEPS = [
    Normalise(weight=np.full(6, 1 / 6), auxiliary=np.array([[10.0, 8, 0], [0, 1, 0]])),
    RelativeNoise(bounds=np.array([0, 3, 6])),
]
BASIS = np.eye(6, 2, dtype=np.float32)  # the components are the first two samples
STEP_SEQUENCES = {
    "initial": INITIAL_STEPS,
    "projected": [*INITIAL_STEPS, Project(BASIS)],
    "with spike": [*INITIAL_STEPS, Project(BASIS, spike_gain=np.ones(6, np.float32))],
}


def compute_features(steps):
    """Return the kernel's features for the test row, and their layout."""
    column_count = VALUES.shape[1]
    [features] = Preprocessor(column_count, steps).compute_features(VALUES, ERRORS)
    return features, FeatureLayout.from_steps(steps, column_count)


@pytest.mark.parametrize("steps", STEP_SEQUENCES.values(), ids=STEP_SEQUENCES)
def test_from_steps_locates_trailing_features(steps):
    features, layout = compute_features(steps)
    assert layout.feature_count == len(features)
    assert_array_equal(features[layout.context], [7])
    assert_array_equal(features[layout.auxiliary_values], [0.5, 0])
    assert_array_equal(features[layout.auxiliary_presence], [1, 0])
    assert_array_equal(features[layout.auxiliary], [0.5, 0, 1, 0])
    assert_allclose(features[layout.noise], [0.1, 0.3], rtol=1e-6)
    assert features[layout.has_errors] == 1
    assert_allclose(features[layout.error_features], [0.1, 0.3, 1], rtol=1e-6)


def test_from_steps_without_projection_keeps_samples():
    features, layout = compute_features(STEP_SEQUENCES["initial"])
    assert_allclose(features[layout.samples], SAMPLES / 2)
    for absent_group in (layout.components, layout.residual, layout.spike):
        assert features[absent_group].size == 0


def test_from_steps_without_spike_gain_has_no_spike():
    features, layout = compute_features(STEP_SEQUENCES["projected"])
    assert not layout.has_spike
    assert features[layout.spike].size == 0


def test_from_steps_locates_projected_features():
    features, layout = compute_features(STEP_SEQUENCES["with spike"])
    assert features[layout.samples].size == 0
    assert_allclose(features[layout.components], SAMPLES[:2] / 2)

    residual = np.r_[0, 0, SAMPLES[2:] / 2]
    assert_allclose(features[layout.residual], [np.log(np.mean(residual**2))], rtol=1e-4)

    padded = np.pad(residual, 1, "reflect")
    squared_heights = (residual - (padded[:-2] + padded[2:]) / 2) ** 2
    largest = squared_heights.max()
    background = 1 + max(squared_heights.sum() - 1.5 * largest, 0) / len(SAMPLES)
    assert layout.has_spike
    assert_allclose(features[layout.spike], [np.log1p(largest / background)], rtol=1e-4)


@pytest.mark.parametrize("name", list_shipped_names())
def test_feature_count_matches_shipped_networks(name):
    model = load_model(name)
    assert model.feature_layout.feature_count == model.committee.layers[0]
