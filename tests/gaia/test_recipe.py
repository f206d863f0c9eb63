"""The Gaia recipe, with few stars and tiny networks."""

from dataclasses import replace

import numpy as np
import pytest

import stellarnn as snn
from stellarnn.gaia import detector_data, recipe
from stellarnn.gaia.stars import StarSplit, load_labelled_stars
from stellarnn.nn import Schedule
from stellarnn.training.pipeline import fit


@pytest.fixture(scope="module")
def small_recipe(data_directory):
    known, test = load_labelled_stars(data_directory / "gaia")
    hyperparameters = replace(
        recipe.HYPERPARAMETERS,
        hidden_sizes=(16,),
        member_count=1,
        schedule=Schedule(2),
        detector_hidden_sizes=(8,),
        detector_schedule=Schedule(1),
    )
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(recipe, "_HELD_OUT_COUNT", 100)
        for name in ("_OBJECT_COUNT", "_GENERIC_OUTLIER_COUNT", "_MISMATCH_COUNT", "_SPIKE_COUNT"):
            patch.setattr(detector_data, name, 200)
        stars = StarSplit(known[:400], test[:100])
        return recipe.build_recipe(data_directory / "gaia", stars, hyperparameters)


def test_build_recipe_outliers_keep_classes(small_recipe):
    expected = {"white_dwarf", "quasar", "nebula", "hot_star", "noise", "spike", "wrong_magnitudes"}
    assert expected <= set(small_recipe.detector.outliers)


def test_build_recipe_fitted_model_matches_shipped_interface(small_recipe, xp_spectra):
    model = fit(small_recipe, seed=0)
    shipped = snn.load("gaia-xp")
    results = model.predict(xp_spectra)
    assert results.colnames == shipped.predict(xp_spectra).colnames
    assert np.isfinite(results["teff"]).all()
    assert model.description == shipped.description
    assert model.scores["trained_on"] == 300
