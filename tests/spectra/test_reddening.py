"""Tests of interstellar extinction."""

import astropy.units as u
import extinction
import numpy as np
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.spectra.reddening import compute_dust_transmission, compute_extinction_per_ebv


@pytest.fixture
def flat_spectra():
    """Two spectra of 1 ± 0.1 Jy, at the wavelengths of the B and V bands."""
    return snn.Spectra([0.44, 0.547] * u.um, np.ones((2, 2)) * u.Jy, 0.1 * u.Jy)


def test_redden_scales_flux_and_error_per_star(flat_spectra):
    reddened = flat_spectra.redden([0, 0.5])
    v_extinction = -2.5 * np.log10(reddened.flux.value[:, 1])
    assert_allclose(v_extinction, [0, 0.5 * 3.055], atol=1e-3)
    assert_allclose(reddened.error, reddened.flux / 10)


def test_redden_with_rv_matches_fitzpatrick99(flat_spectra):
    actual = -2.5 * np.log10(flat_spectra.redden(0.2 * u.mag, rv=5).flux.value[1])
    assert_allclose(actual, extinction.fitzpatrick99(np.array([4400.0, 5470]), a_v=1.0, r_v=5))


def test_redden_matches_dust_transmission(flat_spectra):
    expected = compute_dust_transmission(0.7, compute_extinction_per_ebv(flat_spectra.grid.nm))
    assert_allclose(flat_spectra.redden(0.7).flux.value[0], expected, rtol=1e-14)
