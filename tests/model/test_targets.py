"""`Target` and `NetworkWeights`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn.model.targets import ONE_SIGMA, NetworkWeights, Target
from stellarnn.nn import Committee


def test_mark_non_negative_sets_property():
    target = Target("ebv", "mag", is_log=False)
    assert not target.is_non_negative
    assert target.mark_non_negative().is_non_negative


def test_label_range_of_log_target_undoes_logarithm():
    target = Target("teff", "K", is_log=True, low=np.log(3000), high=np.log(9000))
    assert target.label_range == pytest.approx((3000, 9000))


@pytest.mark.parametrize(
    ("probability", "expected"),
    [(ONE_SIGMA, 1), (0.8, 1.4), (0.9, 2), (0.99, 4)],  # -ln(1 - p) doubles from 0.9 to 0.99
)
def test_compute_half_width_interpolates_and_extrapolates_tails(probability, expected):
    target = Target("mh", "", is_log=False, tails=(1.4, 2))
    assert target.compute_half_width(probability) == pytest.approx(expected)


def test_predict_mean_matches_source_committee():
    X = np.random.default_rng(0).normal(size=(50, 3))
    labels = np.eye(3)[X.argmax(axis=1)]
    committee = Committee(loss="cross_entropy", scale_inputs=False).fit(X, labels, max_iter=3)
    probabilities = NetworkWeights.from_committee(committee).predict_mean(X)
    assert_allclose(probabilities, committee.predict(X), atol=1e-6)
