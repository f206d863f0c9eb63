"""Outliers and corrupted spectra are either flagged, or still give the right estimates."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from model_helpers import compute_unflagged_failure_rate, replace_arrays
from numpy.polynomial import Polynomial
from simulated_outliers import simulate_outliers
from support import compute_flagged_fraction

import stellarnn as snn


def measure_corruption_failure_rate(model, stars, flux, error=None):
    """Return the rate of unflagged failures if `stars` get the corrupted `flux` and `error`."""
    corrupted = snn.Spectra(stars.wavelength, flux, stars.error if error is None else error)
    clean_values = model.predict_arrays(stars).values
    return compute_unflagged_failure_rate(model.predict_arrays(corrupted), clean_values)


def assert_robust_to_spikes(model, stars):
    """Multiply one sample of each star, at random and at fixed positions, by several factors."""
    sample_indices = np.arange(stars.flux.shape[1])
    random_indices = np.random.default_rng(0).choice(sample_indices, (len(stars), 1))
    for factor in (1.3, 2, 5, 60):
        for spike_index in (random_indices, 0, sample_indices[-1], *sample_indices[57::111]):
            flux = stars.flux * np.where(sample_indices == spike_index, factor, 1)
            assert measure_corruption_failure_rate(model, stars, flux) <= 0.02


def test_predict_outliers_get_flagged(gaia_model, xp_spectra):
    for kind, spectra in simulate_outliers(xp_spectra.grid.nm).items():
        assert compute_flagged_fraction(gaia_model.predict(spectra)) >= 0.97, kind
        with_errors = replace_arrays(spectra, error=np.abs(spectra.flux) / 100)
        assert compute_flagged_fraction(gaia_model.predict(with_errors)) >= 0.97, kind


def test_predict_gaia_model_robust_to_spikes(gaia_model, apogee_stars):
    _, stars = apogee_stars
    assert_robust_to_spikes(gaia_model, stars[:1000])
    assert np.mean(gaia_model.predict(stars)["flags"] > 0) <= 0.02


def test_predict_small_high_resolution_model_robust_to_spikes(data_directory):
    stars = snn.read(data_directory / "optical/miles.fits.gz")
    stars = stars[np.random.default_rng(0).permutation(len(stars))]
    training_stars, test_stars = stars[:-200], stars[-200:]
    model = snn.train(training_stars, members=2)
    assert_robust_to_spikes(model, test_stars)
    # The limit is higher than for Gaia, because only 520 stars train this model.
    assert np.mean(model.predict(test_stars)["flags"] > 0) <= 0.08


@pytest.mark.parametrize("shift", [-2, 2, 5])
def test_predict_wavelength_shift_flagged_or_harmless(gaia_model, apogee_stars, shift):
    _, test_stars = apogee_stars
    stars = test_stars[:1000]
    sample_count = len(stars.wavelength)
    indices = (np.arange(sample_count) + shift).clip(0, sample_count - 1)
    flux, error = stars.flux[:, indices], stars.error[:, indices]
    assert measure_corruption_failure_rate(gaia_model, stars, flux, error) < 0.02


def test_predict_removed_continuum_flagged_or_harmless(gaia_model, apogee_stars):
    _, test_stars = apogee_stars
    stars = test_stars[:500]
    nm = stars.grid.nm
    log_fluxes = np.log(abs(stars.flux.value))
    continua = np.exp([Polynomial.fit(nm, log_flux, 5)(nm) for log_flux in log_fluxes])
    flux, error = stars.flux / continua, stars.error / continua
    assert measure_corruption_failure_rate(gaia_model, stars, flux, error) < 0.02


def test_predict_synthetic_model_on_real_stars_has_reliable_errors(data_directory, library):
    wavelength = np.arange(340, 1000, 4) * u.nm
    model = snn.train(library.resample(wavelength), members=2, epochs=40)
    labels = Table.read(data_directory / "calspec/labels.csv")
    stars = snn.read([data_directory / "calspec" / name for name in labels["file"]], wavelength)
    predictions = model.predict_arrays(stars)
    true_values = np.column_stack([labels[name] for name in ("teff", "logg", "mh")])
    assert np.mean(predictions.flags == 0) >= 2 / 3
    assert compute_unflagged_failure_rate(predictions, true_values) <= 1 / 9
