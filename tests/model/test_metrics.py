"""`Model.evaluate`."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import make_toy_spectra

import stellarnn as snn
from stellarnn import iras


def test_evaluate_regressor_scores_each_target(regressor):
    stars = make_toy_spectra(500, 1)
    # The first 100 depths are missing, and the others are too low by 0.1.
    stars.meta["depth"] = np.where(np.arange(500) < 100, np.nan, stars.meta["depth"] - 0.1)
    slope_scores, depth_scores = regressor.evaluate(stars)

    slope_residuals = regressor.predict(stars)["slope"].value - stars.meta["slope"].value
    assert slope_scores["target"] == "slope"
    assert slope_scores["error"] == pytest.approx(abs(slope_residuals).mean())
    assert 0.58 < slope_scores["coverage"] < 0.78
    assert depth_scores["count"] == 400
    assert depth_scores["coverage"] == 0
    assert depth_scores["bias"] == pytest.approx(0.1, abs=0.005)


def test_evaluate_classifier_scores_each_class(classifier):
    stars = make_toy_spectra(200, 1)
    stars = stars[abs(stars.meta["slope"].value) > 0.2]  # so that every prediction is right
    red_indices = np.flatnonzero(stars.meta["kind"] == "red")
    red_count = len(red_indices)
    blue_count = len(stars) - red_count
    mislabelled_count = 10
    stars.meta["kind"][red_indices[:mislabelled_count]] = "blue"

    table = classifier.evaluate(stars)
    assert table["label"].tolist() == ["blue", "red"]
    assert table["count"].tolist() == [
        blue_count + mislabelled_count,
        red_count - mislabelled_count,
    ]
    assert_allclose(table["precision"], [1, 1 - mislabelled_count / red_count])
    assert_allclose(table["recall"], [blue_count / (blue_count + mislabelled_count), 1])


def test_evaluate_missing_value_marker_raises(regressor):
    stars = make_toy_spectra(50, 1)
    stars.meta["depth"][0] = -9999
    with pytest.raises(ValueError, match="depth holds -9999"):
        regressor.evaluate(stars)


def test_evaluate_only_unknown_classes_raises(classifier):
    stars = make_toy_spectra(50, 1)
    stars.meta["kind"] = "grey"
    with pytest.raises(ValueError, match="one of the model's classes"):
        classifier.evaluate(stars)


def test_evaluate_float_labels_match_integer_classes():
    stars = iras.simulate(100)
    stars.meta["label"] = np.r_[np.nan, stars.meta["label"][1:]]
    assert snn.load("iras").evaluate(stars)["count"].sum() == 99
