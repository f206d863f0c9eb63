"""`Model.expected` and `Model.importance`."""

from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from support import make_toy_spectra

import stellarnn as snn


@pytest.mark.parametrize("unit", [u.Jy, u.Unit("W / (m2 um)")], ids=str)
def test_expected_keeps_unit_and_level_of_each_star(regressor, unit):
    clean = make_toy_spectra(50, 1, noise=0)
    noise = np.random.default_rng(0).normal(0, 0.01, clean.flux.shape) * u.Jy
    levels = np.geomspace(1e-3, 1e3, len(clean))[:, None]
    equivalency = u.spectral_density(clean.wavelength)
    noisy_flux = ((clean.flux + noise) * levels).to(unit, equivalency)
    true_flux = (clean.flux * levels).to(unit, equivalency)

    expected = regressor.expected(snn.Spectra(clean.wavelength, noisy_flux))
    assert np.median(abs(expected.flux / true_flux - 1)) < 0.005


def test_expected_matches_real_stars(gaia_model, apogee_stars):
    _, stars = apogee_stars
    assert np.nanmedian(abs(gaia_model.expected(stars).flux / stars.flux - 1)) < 0.03


def test_expected_without_decoder_raises(gaia_model, xp_spectra):
    with pytest.raises(ValueError, match="no expected spectra"):
        replace(gaia_model, decoder=None).expected(xp_spectra)


def test_importance_of_line_depth_peaks_at_line(regressor):
    table = regressor.importance(make_toy_spectra(100, 1))
    peak_wavelength = table["wavelength"][table["depth"].argmax()]
    assert abs(peak_wavelength - 600 * u.nm) < 25 * u.nm
    assert table["depth"].max() > 3 * np.median(table["depth"])
