"""The IRAS paper's 10,000 iterations of backpropagation, against NumPy and PyTorch."""

from itertools import chain

import numpy as np
import pytest
import torch
from baselines import compute_numpy_gradient, compute_torch_loss, unpack_weights
from roofline import build_gradient_roofline

import stellarnn as snn
from stellarnn import iras
from stellarnn.papers.iras.protocol import (
    ITERATIONS,
    LAYERS,
    LEARNING_RATE,
    MOMENTUM,
    Sample,
    scale_inputs,
    train_network,
)

CLASS_COUNT = LAYERS[-1]


def run_numpy(X, Y):
    """Train the network, and return its final loss."""
    weights = snn.Network(LAYERS, "sigmoid").weights
    parameters = unpack_weights(LAYERS, weights)
    velocity = np.zeros_like(weights)
    for _ in range(ITERATIONS):
        loss, gradient = compute_numpy_gradient(parameters, X, Y, "sigmoid")
        velocity *= MOMENTUM
        velocity -= LEARNING_RATE * gradient
        weights += velocity
    return loss


def run_torch(X, Y):
    """Train the network, and return its final loss."""
    parameters = unpack_weights(LAYERS, snn.Network(LAYERS, "sigmoid").weights)
    tensors = [torch.tensor(array, requires_grad=True) for array in chain(*parameters)]
    optimiser = torch.optim.SGD(tensors, LEARNING_RATE, MOMENTUM)
    X = torch.tensor(X)
    Y = torch.tensor(Y)
    for _ in range(ITERATIONS):
        optimiser.zero_grad()
        loss = compute_torch_loss(tensors, X, Y, "sigmoid")
        loss.backward()
        optimiser.step()
    return loss.item()


def test_backpropagation(compare_speed):
    sample = Sample.from_spectra(iras.simulate(170))
    X = scale_inputs(sample.flux)
    Y = np.eye(CLASS_COUNT, dtype=np.float32)[sample.label]

    def run_stellarnn():
        _, rms_history = train_network(sample.flux, sample.label, 0, rms_goal=0)
        return rms_history[-1] ** 2 * CLASS_COUNT / 2

    baselines = {"NumPy": lambda: run_numpy(X, Y), "PyTorch": lambda: run_torch(X, Y)}
    for run_baseline in baselines.values():
        assert run_stellarnn() == pytest.approx(run_baseline(), rel=0.3)
    compare_speed(
        "The IRAS protocol's 10,000 iterations",
        run_stellarnn,
        baselines,
        rounds=3,
        roofline=build_gradient_roofline(LAYERS, X, ITERATIONS),
    )
