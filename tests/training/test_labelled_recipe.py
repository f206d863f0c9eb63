import tracemalloc

import astropy.units as u
import numpy as np
import pytest
from support import compute_flagged_fraction, make_toy_spectra
from training_helpers import QUICK_OPTIONS

import stellarnn as snn
from stellarnn.training import labelled_recipe


def test_detector_few_cool_stars_flags_reddened_hot_stars(library):
    rng = np.random.default_rng(0)
    wavelength = np.arange(350, 1000, 4) * u.nm
    teff, logg, mh = rng.uniform([4000, 2, -1], [6500, 5, 0.3], (700, 3)).T
    models = snn.Atmospheres(library).interpolate(teff, logg, mh)
    models = models.redden(rng.random(700) / 3).resample(wavelength)
    flux = models.flux * rng.normal(1, 0.02, models.flux.shape)
    cool_stars = snn.Spectra(wavelength, flux, models.flux / 50, meta=models.meta)

    model = snn.train(cool_stars[:200], **QUICK_OPTIONS)
    assert compute_flagged_fraction(model.predict(cool_stars[200:])) < 0.04
    hot_stars = library[(library.meta["teff"].value >= 10_000) & (library.meta["mh"] == 0)]
    for ebv in (0, 0.5, 1):
        assert compute_flagged_fraction(model.predict(hot_stars.redden(ebv))) > 0.95


def test_detector_smallest_batches_flags_only_outliers(monkeypatch):
    monkeypatch.setattr(labelled_recipe, "_INLIER_VALUES_PER_BATCH", 50 * 40)
    model = snn.train(make_toy_spectra(60), "slope", members=1, epochs=5)
    stars = make_toy_spectra(200, seed=1)
    noise = np.random.default_rng(0).normal(3, 1, stars.flux.shape) * stars.flux.unit
    assert compute_flagged_fraction(model.predict(stars)) < 0.15
    assert compute_flagged_fraction(model.predict(snn.Spectra(stars.wavelength, noise))) > 0.95


@pytest.mark.slow
def test_train_20000_samples_has_bounded_memory():
    stars = make_toy_spectra(30, sample_count=20_000)
    tracemalloc.start()
    try:
        snn.train(stars, "slope", members=1, epochs=1)
        _, peak_bytes = tracemalloc.get_traced_memory()
    finally:
        tracemalloc.stop()
    assert peak_bytes < 800e6
