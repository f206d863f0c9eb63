"""`Schedule` and `Committee.anneal`."""

import numpy as np
import pytest

from stellarnn.nn import Committee, Schedule

X = np.random.default_rng(0).uniform(-1, 1, (2000, 3))


def compute_labels(inputs):
    return np.sin(2 * inputs[:, 0])


def test_compute_rate_factor_warms_up_then_decays():
    schedule = Schedule(epochs=100)
    factors = np.array([schedule.compute_rate_factor(epoch) for epoch in range(100)])
    assert factors[0] == pytest.approx(0.2)
    assert factors.argmax() == 4
    assert (np.diff(factors[4:]) < 0).all()
    assert factors[-1] < 1e-3


@pytest.mark.parametrize("learning_rate", [0.01, 0.5])
def test_anneal_recovers_from_loss_explosion(learning_rate):
    def draw_examples(epoch):
        inputs = np.random.default_rng(epoch).uniform(-1, 1, (1000, 3))
        label_scale = 1e9 if epoch == 40 else 1
        return inputs, compute_labels(inputs) * label_scale

    schedule = Schedule(epochs=80, learning_rate=learning_rate, batch_size=64, shrinkage=0)
    committee = Committee((16, 16), members=2, activation="elu", loss="laplace")
    committee.anneal(draw_examples, schedule)
    assert np.abs(committee.predict(X) - compute_labels(X)).mean() < 0.05  # untrained: 0.7


def test_anneal_worsening_validation_stops_early():
    examples = (X, compute_labels(X))
    contradicting_examples = (X, -compute_labels(X))
    committee = Committee(members=1)
    committee.anneal(lambda _epoch: examples, Schedule(20), validation=contradicting_examples)
    [result] = committee.results
    assert result.reason == "early_stopping"
    assert len(result.history) < 20
