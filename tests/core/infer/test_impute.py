import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.model.inputs import InputArrays

pytestmark = pytest.mark.kernel


@pytest.mark.parametrize("sample", [60, 200, 300])
def test_impute_spike_matches_oracle(xp_spectra, sample):
    model = snn.load("gaia-xp")
    row = xp_spectra.flux.value[0].astype(float)
    row[sample] *= 5
    imputed = oracles.impute_spike(model.imputer, row)
    features = oracles.compute_features(model.steps, [imputed], errors=None)
    mean, variance = oracles.predict_mean_and_variance(model, features)
    expected, _ = oracles.calibrate_outputs(model, mean, variance, noise=0)

    estimates, _, flags = model.predict_rows(InputArrays(row[None]))
    assert_allclose(estimates, expected, rtol=1e-3, atol=1e-3)
    assert flags[0] == snn.Flag.INCOMPLETE


@pytest.mark.parametrize("missing", [slice(0, 30), slice(100, 101), slice(3, None, 5)])
def test_impute_missing_matches_oracle(xp_spectra, missing):
    model = snn.load("gaia-xp")
    row = xp_spectra.flux.value[0].astype(float)
    row[missing] = np.nan
    imputations = oracles.impute_missing(model.imputer, row)
    features = oracles.compute_features(model.steps, imputations, errors=None)
    mean, variance = oracles.predict_mean_and_variance(model, features)
    # The first imputation gives the estimate, and the scatter of the others adds to its variance.
    scatter = np.mean((mean[1:] - mean[0]) ** 2, axis=0)
    expected, expected_errors = oracles.calibrate_outputs(
        model, mean[:1], variance[:1] + scatter, noise=0
    )
    error_factor = max(1 / np.isfinite(row).mean(), 1.15)

    estimates, errors, flags = model.predict_rows(InputArrays(row[None]))
    assert_allclose(estimates, expected, rtol=1e-4, atol=1e-4)
    assert_allclose(errors, expected_errors * error_factor, rtol=2e-3)
    assert flags[0] & snn.Flag.INCOMPLETE
