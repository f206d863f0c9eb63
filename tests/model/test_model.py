"""`Model.predict` with the shipped Gaia model, and the identity of a model."""

import pickle
from dataclasses import fields, replace

import astropy.units as u
import numpy as np
import pytest
from model_helpers import replace_arrays
from numpy.testing import assert_allclose, assert_array_equal
from support import assert_same_table, compute_flagged_fraction

import stellarnn as snn
from stellarnn import Flag, diva
from stellarnn.gaia.stars import group_stars, load_labelled_stars, remove_magnitudes
from stellarnn.model.results_table import PredictionArrays


def test_predict_example_stars_match_labels(gaia_model, xp_spectra):
    table = gaia_model.predict(xp_spectra)
    assert table.colnames[:3] == ["source_id", "teff", "teff_error"]
    assert table["teff"].unit == table["teff_error"].unit == u.K
    assert_array_equal(table["source_id"], xp_spectra.meta["source_id"])
    for name, max_error in {"teff": 120, "logg": 0.25, "mh": 0.15}.items():
        assert np.abs(table[name].value - xp_spectra.meta[name].value).mean() < max_error
    assert compute_flagged_fraction(table) < 0.05


@pytest.mark.parametrize(
    ("name", "max_error"),
    [("teff", 82), ("logg", 0.168), ("mh", 0.1), ("alpha", 0.036), ("a_k", 0.031)],
)
def test_predict_held_out_stars_match_stored_scores(gaia_model, apogee_stars, name, max_error):
    _, stars = apogee_stars
    table = gaia_model.predict(stars)
    residuals = np.abs(table[name].value - stars.meta[name].value)
    is_scored = np.isfinite(residuals)
    residuals = residuals[is_scored]
    stated_errors = table[f"{name}_error"].value[is_scored]

    assert len(residuals) > 0.9 * len(stars)
    assert residuals.mean() < max_error
    assert 0.64 < np.mean(residuals < stated_errors) < 0.72
    stored_error = gaia_model.scores["targets"][name]["error"]
    assert stored_error == pytest.approx(residuals.mean(), rel=1e-3)


@pytest.mark.parametrize("scale", [1e-25, 1e-280, 1e200])
def test_predict_invariant_to_flux_level(gaia_model, xp_spectra, scale):
    flux = xp_spectra.flux.astype(float) * scale
    error = xp_spectra.error.astype(float) * scale
    scaled = replace_arrays(xp_spectra, flux=flux, error=error)
    assert_same_table(gaia_model.predict(scaled), gaia_model.predict(xp_spectra), rtol=2e-4)


def test_predict_unusable_rows_return_nan(gaia_model, xp_spectra):
    flux = xp_spectra.flux[:3].copy()
    flux[0] = 0
    flux[1] = np.nan
    flux[2, 100:250] = np.nan
    table = gaia_model.predict(snn.Spectra(xp_spectra.wavelength, flux))
    assert (table["flags"] & Flag.UNUSABLE).all()
    assert np.isnan([table["teff"].value, table["mh_error"]]).all()


def test_predict_zero_or_one_row_matches_batch(gaia_model, xp_spectra):
    assert len(gaia_model.predict(xp_spectra[:0])) == 0
    assert_same_table(gaia_model.predict(xp_spectra[5]), gaia_model.predict(xp_spectra)[5:6])


def test_predict_hot_stars_return_teff_without_metallicity(gaia_model, data_directory):
    hot_stars = group_stars(load_labelled_stars(data_directory / "gaia").test).hot
    table = gaia_model.predict(remove_magnitudes(hot_stars))
    teff = table["teff"].value
    is_unflagged = table["flags"] == 0
    assert np.median(abs(teff / hot_stars.meta["teff"].value - 1)) < 0.075
    assert np.mean(is_unflagged & (teff < 6850)) <= 0.05
    assert np.mean(is_unflagged) >= 0.9
    assert np.isnan(table["mh"][teff > 8000]).mean() > 0.95


def test_predict_proxima_returns_dwarf_or_flag(gaia_model, data_directory):
    proxima = gaia_model.predict(snn.read(data_directory / "gaia/XP_SAMPLED_RAW_dr3int6.fits"))[0]
    assert proxima["logg"] > 4.3 or proxima["flags"]


def test_predict_arrays_larger_input_errors_change_only_errors(gaia_model, apogee_stars):
    _, stars = apogee_stars
    larger_error = np.hypot(stars.error, 0.05 * stars.flux)
    before = gaia_model.predict_arrays(stars)
    after = gaia_model.predict_arrays(snn.Spectra(stars.wavelength, stars.flux, larger_error))
    assert_array_equal(before.values, after.values)
    assert (np.nanmedian(after.errors / before.errors, axis=0) > 1).all()


def test_predict_arrays_interpolated_spectra_widen_errors(library):
    model = snn.load("diva-field")
    observations = diva.observe(library[::500])
    values, _ = observations.model_arrays()
    assert values.shape == (len(observations), 56)

    original = model.predict_arrays(observations)
    widened = model.predict_arrays(replace(observations, bridged=np.ones(len(observations), bool)))
    assert_allclose(widened.errors, 1.25 * original.errors, rtol=1e-6)
    assert_array_equal(widened.flags, original.flags | Flag.INCOMPLETE)


@pytest.mark.parametrize("targets", [[], ["teff", "teff"], ["mass"]])
def test_predict_arrays_invalid_targets_raise(gaia_model, xp_spectra, targets):
    with pytest.raises(ValueError, match=r"targets must name .* the model has: teff, logg"):
        gaia_model.predict_arrays(xp_spectra, targets=targets)


def test_predict_outputs_override_affects_table_and_arrays(gaia_model, xp_spectra):
    class FlaggingModel(snn.Model):
        def predict_outputs(self, *args, **kwargs):
            values, errors, flags = super().predict_outputs(*args, **kwargs)
            return PredictionArrays(values, errors, flags | Flag.AMBIGUOUS)

    argument_names = [field.name for field in fields(gaia_model) if field.init]
    model = FlaggingModel(**{name: getattr(gaia_model, name) for name in argument_names})
    assert (model.predict(xp_spectra)["flags"] & Flag.AMBIGUOUS).all()
    assert (model.predict_arrays(xp_spectra).flags & Flag.AMBIGUOUS).all()


def test_pickle_round_trip_keeps_results_and_name(gaia_model, xp_spectra):
    restored = pickle.loads(pickle.dumps(gaia_model))
    assert_same_table(restored.predict(xp_spectra), gaia_model.predict(xp_spectra))
    assert restored.name == "gaia-xp"


def test_copy_with_name_keeps_checksum(gaia_model):
    renamed = gaia_model.copy_with_name("copy")
    assert (renamed.name, renamed.checksum) == ("copy", gaia_model.checksum)
    assert gaia_model.name == "gaia-xp"


def test_replace_discards_file_identity(gaia_model):
    changed = replace(gaia_model, description="changed")
    assert changed.name == "unnamed"
    assert changed.checksum != gaia_model.checksum
