"""Fitting the imputer."""

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import make_toy_spectra

from stellarnn.training.imputer import fit_imputer


def test_fit_imputer_gain_matches_inverse_noise():
    noise = 0.01
    flux = make_toy_spectra(500, noise=noise).flux.value
    imputer = fit_imputer(flux, seed=0)
    # The factors absorb part of the noise, so the residual is somewhat smaller than the noise.
    assert np.median(1 / imputer.gain) == pytest.approx(noise, rel=0.5)
    assert imputer.basis.shape == (flux.shape[1], imputer.draws.shape[1])
    assert_array_equal(imputer.draws[0], 0)
