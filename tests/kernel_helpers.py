"""Networks and data sets for the tests of the kernels."""

import numpy as np
from hypothesis import strategies as st

import stellarnn as snn

VARIANCE_LOSSES = ("gaussian", "laplace")
CLASSIFIER_LOSSES = ("cross_entropy", "partial_label")

# Around the sizes of a vector, a panel and a block.
ROW_COUNTS = st.sampled_from([1, 3, 4, 5, 8, 15, 16, 17, 33, 63, 64, 65, 130, 511, 512, 513, 1100])
LAYER_WIDTHS = st.lists(st.integers(1, 21), min_size=2, max_size=5)

# A network that fits make_regression_data, and a loss that is close to the noise in that data.
REGRESSION_LAYERS = [6, 5, 2]
LABEL_NOISE = 0.05
CONVERGED_LOSS = 1.5 * LABEL_NOISE**2


def make_random_problem(layers, row_count, loss="squared", **network_options):
    """Return a network with random weights, and random float32 inputs and targets for its loss.

    The last of `layers` is the number of targets, which is raised to 2 for a classifier.
    """
    rng = np.random.default_rng(row_count)
    target_count = max(layers[-1], 2) if loss in CLASSIFIER_LOSSES else layers[-1]
    output_count = 2 * target_count if loss in VARIANCE_LOSSES else target_count
    network = snn.Network([*layers[:-1], output_count], loss=loss, **network_options)
    network.weights = network.weights + rng.normal(0, 0.1, network.weights.size)
    X = rng.normal(size=(row_count, layers[0]))
    Y = rng.normal(size=(row_count, target_count))
    if loss == "cross_entropy":
        Y = rng.dirichlet(np.ones(target_count), row_count)
    elif loss == "partial_label":
        Y = (Y > 0.5) | (Y.max(axis=1, keepdims=True) == Y)  # at least one candidate per row
    return network, X.astype(np.float32), Y.astype(np.float32)


def make_regression_data(row_count=600, noise=LABEL_NOISE, seed=0):
    """Return float32 X and Y, where Y is a smooth function of X plus Gaussian `noise`."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(row_count, 6)).astype(np.float32)
    Y = np.column_stack([np.tanh(X[:, 0] + X[:, 1]), 0.5 * X[:, 2]])
    return X, (Y + rng.normal(0, noise, Y.shape)).astype(np.float32)


def compute_loss(network, X, Y):
    loss, _ = network.loss_and_gradient(X, Y)
    return loss
