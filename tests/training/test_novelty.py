"""Fitting the novelty detector."""

import numpy as np

from stellarnn.model.feature_layout import FeatureLayout
from stellarnn.model.preprocessing import Normalise, Project, RelativeNoise
from stellarnn.nn import Schedule
from stellarnn.training.novelty import fit_novelty_detector


def test_fit_novelty_detector_separates_outliers_and_bounds_features():
    steps = [
        Normalise(weight=np.ones(4)),
        RelativeNoise(bounds=np.array([0, 4])),
        Project(basis=np.eye(4, 2), spike_gain=np.ones(4)),
    ]
    layout = FeatureLayout.from_steps(steps, column_count=4)
    rng = np.random.default_rng(0)
    inliers, outliers, held_out = rng.normal(size=(3, 1000, layout.feature_count))
    outliers[:, layout.residual] += 8
    detector = fit_novelty_detector(
        inliers,
        outliers,
        held_out,
        layout,
        hidden_sizes=(8,),
        schedule=Schedule(10),
        seed=0,
        precision="float32",
        false_alarm_rate=0.01,
    )

    def compute_rejected_fraction(features):
        inlier_probability, outlier_probability = detector.network.predict_mean(features).T
        return np.mean(outlier_probability > np.exp(detector.threshold) * inlier_probability)

    assert compute_rejected_fraction(held_out) <= 0.01
    assert compute_rejected_fraction(outliers) > 0.99
    assert (detector.low[layout.components] > -10).all()
    assert (detector.low[layout.noise] < -1000).all()
    assert (detector.high[layout.spike] < detector.high[layout.components]).all()
