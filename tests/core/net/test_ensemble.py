import numpy as np
import oracles
import pytest
from kernel_helpers import CLASSIFIER_LOSSES, VARIANCE_LOSSES
from numpy.testing import assert_allclose
from scipy.special import softmax

import stellarnn as snn
from stellarnn._core.net.ensemble import predict_ensemble
from stellarnn._core.net.layers import LOSSES
from stellarnn._core.net.mlp import Mlp

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("loss", LOSSES)
def test_predict_ensemble_matches_oracle(loss):
    layers = [5, 9, 4]
    X = np.random.default_rng(0).normal(size=(70, 5))
    members = [snn.Network(layers, loss=loss, seed=seed) for seed in range(3)]
    outputs = np.array([oracles.predict(member, X) for member in members])
    predicted_variance = 0
    if loss in VARIANCE_LOSSES:
        outputs, log_variances = np.split(outputs, 2, axis=2)
        predicted_variance = np.exp(log_variances).mean(axis=0)
    elif loss in CLASSIFIER_LOSSES:
        outputs = softmax(outputs, axis=2)

    weights = np.array([member.weights for member in members])
    mean, variance = predict_ensemble(Mlp(layers, "tanh", loss), weights, X, thread_count=2)
    assert_allclose(mean, outputs.mean(axis=0), atol=1e-5)
    assert_allclose(variance, outputs.var(axis=0) + predicted_variance, rtol=1e-4, atol=1e-6)
