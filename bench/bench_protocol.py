"""The DIVA paper's protocol at one magnitude, from model spectra to the table of errors."""

import numpy as np
import pytest
from baselines import compute_numpy_gradient, run_numpy_forward, unpack_weights
from bench_render import INSTRUMENT, OPTICS, build_numpy_renderer
from scipy.optimize import minimize

import stellarnn as snn
from stellarnn.diva import protocol
from stellarnn.diva.instrument.extraction import build_extraction
from stellarnn.spectra.atmospheres import get_label_array

LAYERS = [54, 7, 7, 4]
V_MAG = 12
FRAME_COUNT = 100
BAND_COUNT = 2
BLUE_PIXEL_COUNT = 11  # The UV bands are divided by the sum of these pixels of the DISPI.


def run_stellarnn(library, is_training, iteration_count):
    """Return the (ranges, parameters) mean errors on the models that are not `is_training`."""
    sample = protocol.observe_models(library, V_MAG, FRAME_COUNT, threads=1)
    training = sample.select_models(is_training)
    test = sample.select_models(~is_training)
    committees = protocol.RangeCommittees(
        training, protocol.get_label_ranges(training.Y), iterations=iteration_count, threads=1
    )
    estimates = committees.predict(test.X, protocol.get_label_ranges(test.Y))
    return protocol.compute_errors_by_range(estimates, test.Y)


def simulate_numpy_counts(library):
    """Return the noisy counts in the UV bands and the DISPI, at each step of E(B-V) in turn."""
    dispi_response = build_extraction(INSTRUMENT, "sum").compute_response(1)
    response = np.hstack([OPTICS.band_response, dispi_response])
    renderers = [
        build_numpy_renderer(library, np.full(len(library), ebv), response)
        for ebv in protocol.EBV_STEPS
    ]
    means = FRAME_COUNT * np.vstack([render() for render in renderers])

    column_counts = [BAND_COUNT, INSTRUMENT.pixel_count]
    row_count = INSTRUMENT.extraction_rows
    background = FRAME_COUNT * np.repeat([0, row_count * INSTRUMENT.background], column_counts)
    variances = [INSTRUMENT.band_noise.value**2, row_count * INSTRUMENT.read_noise.value**2]
    read_noise = np.sqrt(FRAME_COUNT * np.repeat(variances, column_counts))
    rng = np.random.default_rng(0)
    return rng.poisson(means + background) - background + read_noise * rng.normal(size=means.shape)


def compute_numpy_features(counts):
    uv, dispi = np.split(counts, [BAND_COUNT], axis=1)
    dispi_shape = dispi / dispi.sum(axis=1, keepdims=True)
    uv_colour = np.arcsinh(uv[:, 0] / np.abs(uv[:, 1]))
    blue_counts = dispi[:, -BLUE_PIXEL_COUNT:].sum(axis=1, keepdims=True)
    return np.column_stack([dispi_shape, uv_colour, uv / blue_counts])


def fit_scipy_network(X, Y, seed):
    """Train one network by SciPy's conjugate gradients, and return its parameters."""
    weight_decay = np.zeros(snn.Network(LAYERS).weights.size)
    for layer_decay, _ in unpack_weights(LAYERS, weight_decay):
        layer_decay[:] = 1 / len(X)

    def compute_objective(weights):
        parameters = unpack_weights(LAYERS, weights.astype(np.float32))
        loss, gradient = compute_numpy_gradient(parameters, X, Y, "tanh")
        return loss + weight_decay @ weights**2 / 2, gradient + weight_decay * weights

    initial_weights = snn.Network(LAYERS, seed=seed).weights.astype(float)
    options = {"maxiter": protocol.ITERATION_COUNT, "gtol": 0}
    result = minimize(compute_objective, initial_weights, jac=True, method="CG", options=options)
    return unpack_weights(LAYERS, result.x.astype(np.float32))


def predict_with_scipy_ensemble(training_X, training_Y, test_X):
    def standardize(values, reference):
        return ((values - reference.mean(axis=0)) / reference.std(axis=0)).astype(np.float32)

    X = standardize(training_X, training_X)
    Y = standardize(training_Y, training_Y)
    test_inputs = standardize(test_X, training_X)
    networks = [fit_scipy_network(X, Y, seed) for seed in range(protocol.MEMBER_COUNT)]
    outputs = [run_numpy_forward(network, test_inputs, "tanh")[-1] for network in networks]
    return np.mean(outputs, axis=0) * training_Y.std(axis=0) + training_Y.mean(axis=0)


def run_scipy(library, is_training):
    """Return the same errors as `run_stellarnn`, from NumPy and SciPy alone."""
    X = compute_numpy_features(simulate_numpy_counts(library))
    step_count = len(protocol.EBV_STEPS)
    labels = np.tile(get_label_array(library.meta), (step_count, 1))
    Y = np.column_stack([labels, np.repeat(protocol.EBV_STEPS, len(library))])
    is_training = np.tile(is_training, step_count)

    range_indices = protocol.get_label_ranges(Y)
    estimates = np.zeros_like(Y)
    for range_index in range(len(protocol.TEFF_RANGES)):
        training = (range_indices == range_index) & is_training
        test = (range_indices == range_index) & ~is_training
        estimates[test] = predict_with_scipy_ensemble(X[training], Y[training], X[test])
    return protocol.compute_errors_by_range(estimates[~is_training], Y[~is_training])


def compute_error_ratio(errors, baseline_errors):
    return np.exp(np.nanmean(np.log(errors / baseline_errors)))


def choose_iteration_count(library):
    """Return the fewest iterations that match SciPy's errors, on a separate split of the models."""
    is_training = protocol.split_models(library.meta["teff"], seed=1)
    scipy_errors = run_scipy(library, is_training)
    for iteration_count in range(50, protocol.ITERATION_COUNT, 50):
        errors = run_stellarnn(library, is_training, iteration_count)
        if compute_error_ratio(errors, scipy_errors) <= 1:
            return iteration_count
    return protocol.ITERATION_COUNT


@pytest.mark.parametrize("goal", ["to equal accuracy", "500 iterations each"])
def test_protocol(compare_speed, goal):
    library = snn.library()
    is_training = protocol.split_models(library.meta["teff"], seed=0)
    if goal == "to equal accuracy":
        iteration_count = choose_iteration_count(library)
    else:
        iteration_count = protocol.ITERATION_COUNT

    errors = run_stellarnn(library, is_training, iteration_count)
    error_ratio = compute_error_ratio(errors, run_scipy(library, is_training))
    assert 0.7 < error_ratio < 1.02
    compare_speed(
        f"The DIVA protocol, {goal} (error ratio {error_ratio:.2f})",
        lambda: run_stellarnn(library, is_training, iteration_count),
        {"NumPy and SciPy": lambda: run_scipy(library, is_training)},
        rounds=1,
    )
