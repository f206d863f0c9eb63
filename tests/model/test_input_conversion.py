"""Spectra on other grids and in other units than the model's."""

import astropy.units as u
import numpy as np
import pytest
from model_helpers import replace_arrays
from numpy.testing import assert_allclose
from support import assert_same_table

import stellarnn as snn
from stellarnn import Flag
from stellarnn.model.input_conversion import WavelengthCoverageError


@pytest.mark.parametrize("wavelength_unit", [u.AA, u.um, u.Hz])
@pytest.mark.parametrize("flux_unit", ["Jy", "W / m2", "ph / (s cm2 nm)", "erg / (s cm2 AA)"])
def test_predict_invariant_to_units_and_sample_order(
    gaia_model, xp_spectra, wavelength_unit, flux_unit
):
    order = np.random.default_rng(0).permutation(len(xp_spectra.wavelength))
    equivalency = u.spectral_density(xp_spectra.wavelength)
    converted = replace_arrays(
        xp_spectra,
        wavelength=xp_spectra.wavelength.to(wavelength_unit, u.spectral())[order],
        flux=xp_spectra.flux.astype(float).to(flux_unit, equivalency)[:, order],
        error=xp_spectra.error.astype(float).to(flux_unit, equivalency)[:, order],
    )
    assert_same_table(gaia_model.predict(converted), gaia_model.predict(xp_spectra), rtol=2e-4)


def test_predict_repeated_wavelengths_use_mean(gaia_model, xp_spectra):
    # The samples 150 to 199 occur twice: once 10% too bright, and once 10% too faint.
    indices = np.r_[0:200, 150:343]
    factors = np.r_[np.ones(150), [1.1] * 50, [0.9] * 50, np.ones(143)]
    actual = gaia_model.predict(
        snn.Spectra(xp_spectra.wavelength[indices], xp_spectra.flux[:, indices] * factors)
    )
    expected = gaia_model.predict(snn.Spectra(xp_spectra.wavelength, xp_spectra.flux))
    assert_allclose(actual["teff"], expected["teff"], rtol=1e-4)


def test_predict_shifted_grid_of_equal_length_resamples(gaia_model, xp_spectra):
    shifted_wavelength = xp_spectra.wavelength + 20 * u.nm  # 10 samples
    shifted_flux = (
        np.pad(xp_spectra.flux.value[:, 10:], [(0, 0), (0, 10)], "edge") << xp_spectra.flux.unit
    )
    table = gaia_model.predict(snn.Spectra(shifted_wavelength, shifted_flux))
    assert (table["flags"] & Flag.INCOMPLETE).all()
    assert np.median(np.abs(table["teff"] - gaia_model.predict(xp_spectra)["teff"])) < 40 * u.K


@pytest.mark.parametrize(
    ("wavelength_nm", "message"),
    [
        (np.arange(400, 701, 2), "needs 336-1020 nm, but the spectra cover 400-700 nm"),
        (np.arange(340, 1020, 20), "too coarsely"),
    ],
    ids=["narrow", "coarse"],
)
def test_predict_insufficient_coverage_raises(gaia_model, xp_spectra, wavelength_nm, message):
    spectra = xp_spectra.resample(wavelength_nm * u.nm)
    assert not gaia_model.is_covered_by(spectra)
    with pytest.raises(WavelengthCoverageError, match=message):
        gaia_model.predict(spectra)
