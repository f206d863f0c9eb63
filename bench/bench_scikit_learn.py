"""The estimators against scikit-learn's MLP, both with their default settings.

The MLP gets standardised inputs and targets, which it needs.
"""

import pytest
from sklearn import datasets
from sklearn.compose import TransformedTargetRegressor
from sklearn.model_selection import KFold, cross_val_score
from sklearn.neural_network import MLPClassifier, MLPRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import stellarnn as snn

DATASET_LOADERS = {
    "digits": lambda: datasets.load_digits(return_X_y=True),
    "breast cancer": lambda: datasets.load_breast_cancer(return_X_y=True),
    "make_classification": lambda: datasets.make_classification(
        4000, 20, n_informative=8, random_state=0
    ),
    "diabetes": lambda: datasets.load_diabetes(return_X_y=True),
    "make_friedman1": lambda: datasets.make_friedman1(4000, noise=1, random_state=0),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("name", DATASET_LOADERS)
def test_default_fit(compare_speed, name):
    X, y = DATASET_LOADERS[name]()
    if y.dtype.kind == "i":
        estimator = snn.Classifier()
        mlp = MLPClassifier(random_state=0)
    else:
        estimator = snn.Regressor()
        mlp = TransformedTargetRegressor(MLPRegressor(random_state=0), transformer=StandardScaler())
    baseline = make_pipeline(StandardScaler(), mlp)

    folds = KFold(5, shuffle=True, random_state=0)
    score = cross_val_score(estimator, X, y, cv=folds).mean()
    baseline_score = cross_val_score(baseline, X, y, cv=folds).mean()
    assert score > baseline_score - 0.01
    compare_speed(
        f"Fit {name} (score {score:.3f} against {baseline_score:.3f})",
        lambda: estimator.fit(X, y),
        {"scikit-learn": lambda: baseline.fit(X, y)},
        rounds=3,
    )
