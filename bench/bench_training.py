"""The time to reach the loss that a baseline has after 1,000 iterations, on simulated DISPIs."""

from functools import partial

import numpy as np
import pytest
from baselines import compute_numpy_gradient, unpack_weights
from scipy.optimize import minimize
from sklearn.neural_network import MLPRegressor

import stellarnn as snn
from stellarnn.diva import protocol

LAYERS = [54, 7, 7, 4]
ROW_COUNT = 4096
BASELINE_ITERATIONS = 1000


@pytest.fixture(scope="module")
def training_set():
    sample = protocol.observe_models(snn.library(), 12, 100)
    rows = np.random.default_rng(1).choice(len(sample.X), ROW_COUNT, replace=False)

    def standardize(values):
        return ((values - values.mean(axis=0)) / values.std(axis=0))[rows].astype(np.float32)

    return standardize(sample.X), standardize(sample.Y)


def run_scipy(method, X, Y):
    """Train with this `method` of `minimize`, and return the final loss."""

    def compute_objective(weights):
        parameters = unpack_weights(LAYERS, weights.astype(np.float32))
        loss, gradient = compute_numpy_gradient(parameters, X, Y, "tanh")
        return loss, gradient.astype(float)

    initial_weights = snn.Network(LAYERS).weights.astype(float)
    options = {"maxiter": BASELINE_ITERATIONS, "gtol": 0}
    if method == "L-BFGS-B":
        options["ftol"] = 0
    result = minimize(compute_objective, initial_weights, jac=True, method=method, options=options)
    return result.fun


def run_scikit_learn(X, Y):
    """Train scikit-learn's MLP, and return the final loss."""
    model = MLPRegressor(
        hidden_layer_sizes=LAYERS[1:-1],
        activation="tanh",
        solver="lbfgs",
        alpha=0,
        max_iter=BASELINE_ITERATIONS,
        tol=0,
        random_state=0,
    )
    residuals = model.fit(X, Y).predict(X) - Y
    return float(np.sum(residuals**2) / (2 * len(X)))


BASELINES = {
    "SciPy CG": partial(run_scipy, "CG"),
    "SciPy L-BFGS": partial(run_scipy, "L-BFGS-B"),
    "scikit-learn": run_scikit_learn,
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("baseline_name", BASELINES)
def test_training(compare_speed, training_set, baseline_name):
    X, Y = training_set
    run_baseline = partial(BASELINES[baseline_name], X, Y)
    target_loss = run_baseline()

    def run_stellarnn():
        return snn.Network(LAYERS, threads=1).fit(X, Y, max_iter=20_000, target_loss=target_loss)

    assert run_stellarnn().reason == "target_loss"
    workload = f"Training 54-7-7-4, {ROW_COUNT:,} rows, to the loss {target_loss:.3f}"
    compare_speed(workload, run_stellarnn, {baseline_name: run_baseline}, rounds=2)
