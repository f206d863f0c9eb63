import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn
from stellarnn import iras
from stellarnn.model.inputs import InputArrays

pytestmark = pytest.mark.kernel


def has_flag(flags, flag):
    return (flags & flag) != 0


@pytest.mark.parametrize("has_errors", [False, True])
@pytest.mark.parametrize("has_magnitudes", [False, True])
def test_estimate_regression_matches_oracle(xp_spectra, has_errors, has_magnitudes):
    model = snn.load("gaia-xp")
    values = xp_spectra.flux.value
    if has_magnitudes:
        spectra = snn.Spectra.from_gaia(snn.gaia_coefficient_examples())
        values = next(model.input.iter_rows(spectra)).values
    errors = np.abs(values) / 70 if has_errors else None

    features = oracles.compute_features(model.steps, values, errors)
    staged = oracles.compute_features(model.steps[:2], values, errors)
    noise = staged[:, -5:-1].mean(axis=1)  # four groups, before the "has errors" column
    mean, variance = oracles.predict_mean_and_variance(model, features)
    expected, expected_errors = oracles.calibrate_outputs(model, mean, variance, noise)
    is_unfamiliar = oracles.is_unfamiliar(model, features)
    is_ambiguous = oracles.is_unreliable(model.ambiguity, mean, variance)

    estimates, estimate_errors, flags = model.predict_rows(InputArrays(values, errors))
    is_complete = ~has_flag(flags, snn.Flag.INCOMPLETE)
    assert is_complete.mean() > 0.8
    assert_allclose(estimates[is_complete], expected[is_complete], rtol=1e-4, atol=1e-4)
    assert_allclose(estimate_errors[is_complete], expected_errors[is_complete], rtol=1e-3)
    complete_flags = flags[is_complete]
    assert_array_equal(has_flag(complete_flags, snn.Flag.UNFAMILIAR), is_unfamiliar[is_complete])
    assert_array_equal(has_flag(complete_flags, snn.Flag.AMBIGUOUS), is_ambiguous[is_complete])


def test_estimate_classifier_matches_oracle():
    model = snn.load("iras")
    values = iras.simulate(70).flux.value
    features = oracles.compute_features(model.steps, values, errors=None)
    probabilities, _, _ = model.predict_rows(InputArrays(values))
    assert_allclose(probabilities, oracles.predict_probabilities(model, features), atol=2e-5)


def test_estimate_invariant_to_threads_and_chunks(xp_spectra):
    model = snn.load("gaia-xp")
    values = np.tile(xp_spectra.flux.value, (7, 1))
    values[::13, 50] = np.nan
    full_results = model.predict_rows(InputArrays(values), threads=1)
    for rows in (slice(0, 1), slice(1, 70), slice(70, None)):
        chunk_results = model.predict_rows(InputArrays(values[rows]), threads=3)
        for actual, expected in zip(chunk_results, full_results, strict=True):
            assert_array_equal(actual, expected[rows])
