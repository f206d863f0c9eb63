import numpy as np
import pytest
from support import make_toy_spectra
from training_helpers import compute_residuals

import stellarnn as snn


def test_split_class_of_one_star_kept():
    stars = make_toy_spectra(100)
    stars.meta["kind"][5] = "odd"
    assert snn.train(stars, "kind", members=1, epochs=2).classes.labels == ("blue", "odd", "red")


def test_split_copied_spectra_not_leaked_into_scores():
    copies = make_toy_spectra(80)[np.repeat(np.arange(80), 5)]
    model = snn.train(copies, "depth", members=2)
    unseen_residuals, _ = compute_residuals(model, "depth")
    assert model.scores["targets"]["depth"]["error"] > 0.4 * unseen_residuals.mean()


def test_split_many_exposures_of_few_stars_raises():
    star_indices = np.arange(300) % 15
    exposures = make_toy_spectra(15)[star_indices]
    exposures.meta["name"] = [f"star {index}" for index in star_indices]
    flux = exposures.flux * np.random.default_rng(0).normal(1, 0.01, exposures.flux.shape)
    with pytest.raises(ValueError, match="300 spectra are of 15"):
        snn.train(snn.Spectra(exposures.wavelength, flux, meta=exposures.meta), "slope")
