"""The scikit-learn estimators."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from sklearn.datasets import load_iris, make_friedman1
from sklearn.decomposition import PCA
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.utils.estimator_checks import parametrize_with_checks

import stellarnn as snn


@parametrize_with_checks([snn.Regressor(), snn.Classifier()])
def test_estimators_pass_scikit_learn_checks(estimator, check):
    check(estimator)


def test_classifier_in_parallel_grid_search_with_data_frames():
    X, y = load_iris(return_X_y=True, as_frame=True)
    y = y.map({0: "setosa", 1: "versicolor", 2: "virginica"})
    pipeline = make_pipeline(PCA(3).set_output(transform="pandas"), snn.Classifier())
    search = GridSearchCV(pipeline, {"classifier__epochs": [1, 40]}, cv=3, n_jobs=2).fit(X, y)
    assert search.best_score_ > 0.9
    expected_classes = search.classes_[search.predict_proba(X).argmax(axis=1)]
    assert_array_equal(search.predict(X), expected_classes)


def test_regressor_std_matches_noise():
    X, y = make_friedman1(3000, noise=2, random_state=0)
    regressor = snn.Regressor().fit(X[:2000], y[:2000])
    mean, std = regressor.predict(X[2000:], return_std=True)
    assert np.mean(np.abs(mean - y[2000:]) < std) == pytest.approx(0.68, abs=0.1)
