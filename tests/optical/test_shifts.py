import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn import Flag
from stellarnn.optical.cleaning import CleanedSpectra
from stellarnn.optical.shifts import ShiftEstimator


@pytest.fixture(scope="module")
def estimator(config):
    return ShiftEstimator(config)


def test_estimate_recovers_offset_and_stretch_despite_gap(stars, config, estimator):
    spectra = CleanedSpectra(stars, slice(None))
    lower, upper = config.bin_edges
    initial_shifts, _ = estimator.estimate(spectra.rebin(lower, upper))
    displacement = 1.2 + 0.5 * config.stretch_weights
    flux = spectra.rebin(lower - displacement, upper - displacement)
    flux[:, 300:310] = np.nan

    shifts, flags = estimator.estimate(flux)

    assert_allclose(np.median(shifts - initial_shifts, axis=0), (1.2, 0.5), atol=0.1)
    assert not flags.any()


@pytest.mark.parametrize(("snr", "expected_flag"), [(100, Flag.UNFAMILIAR), (2, Flag.AMBIGUOUS)])
def test_estimate_noise_flag_depends_on_snr(config, estimator, snr, expected_flag):
    flux = np.random.default_rng(0).normal(1, 1 / snr, (100, len(config.nm))).astype(np.float32)
    _, flags = estimator.estimate(flux)
    assert np.mean(flags == expected_flag) > 0.85
