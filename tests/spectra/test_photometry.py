"""Tests of synthetic magnitudes."""

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import FLAM

import stellarnn as snn

V_ZERO_POINT_FLAM = 3.7241e-9


@pytest.mark.parametrize("unit", ["Jy", "W / m2", "ph / (s cm2 um)", "ph / (s m2 Hz)"])
def test_magnitude_invariant_to_units(unit):
    wavelength = np.arange(400.0, 720, 10) * u.nm
    f_lambda = np.full(len(wavelength), V_ZERO_POINT_FLAM / 100) * FLAM
    flux = f_lambda.to(unit, u.spectral_density(wavelength))
    star = snn.Spectra(wavelength.to(u.Hz, u.spectral()), flux)
    assert star.magnitude("v") == pytest.approx(5, abs=1e-5)


def test_magnitude_interpolates_only_few_masked_samples():
    nm = np.arange(400.0, 720)
    flux = np.tile(nm, (4, 1))
    flux[1, 150:153] = np.nan
    flux[2, 130:190] = np.nan
    flux[3] = -1
    v_mag = snn.Spectra(nm * u.nm, flux * FLAM).magnitude("V")
    assert_allclose(v_mag, [v_mag[0], v_mag[0], np.nan, np.nan])


def test_magnitude_of_vega_matches_zero_points(data_directory):
    vega = snn.read(data_directory / "calspec/alpha_lyr_stis_011.fits.gz")
    assert_allclose([vega.magnitude(band) for band in "UBVRI"], 0.03, atol=1e-3)


def test_magnitude_of_cool_black_body_matches_colours():
    nm = np.arange(280, 1100, 0.5)
    flux = nm**-5 / np.expm1(1.438777e7 / nm / 3000)
    star = snn.Spectra(nm * u.nm, flux * FLAM)
    u_mag, b_mag, v_mag = (star.magnitude(band)[0] for band in "UBV")
    assert u_mag - b_mag == pytest.approx(1.036, abs=0.001)
    assert b_mag - v_mag == pytest.approx(1.699, abs=0.001)
