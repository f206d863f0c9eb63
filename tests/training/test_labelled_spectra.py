"""`train`, from labelled spectra to predictions."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import MaskedColumn
from numpy.testing import assert_allclose
from simulated_outliers import simulate_outliers
from support import assert_same_table, compute_flagged_fraction, make_toy_spectra
from training_helpers import QUICK_OPTIONS, UNSEEN_STARS, compute_residuals

import stellarnn as snn


@pytest.fixture(scope="module")
def model():
    return snn.train(make_toy_spectra(2500), ["slope", "depth"], **QUICK_OPTIONS)


@pytest.mark.parametrize("name", ["slope", "depth"])
def test_train_toy_spectra_errors_small_and_calibrated(model, name):
    residuals, errors = compute_residuals(model, name)
    assert residuals.mean() < 0.009
    assert np.mean(residuals < errors) == pytest.approx(0.68, abs=0.06)
    assert model.scores["targets"][name]["error"] == pytest.approx(residuals.mean(), rel=0.2)


def test_train_toy_spectra_flags_only_outliers(model):
    assert compute_flagged_fraction(model.predict(UNSEEN_STARS)) < 0.02
    for spectra in simulate_outliers(UNSEEN_STARS.grid.nm).values():
        assert compute_flagged_fraction(model.predict(spectra)) > 0.95


def test_train_estimate_at_range_limit_flagged_edge(model):
    results = model.predict(UNSEEN_STARS)
    is_at_edge = (results["flags"] & snn.Flag.EDGE) > 0
    assert 0 < is_at_edge.mean() < 0.04
    assert is_at_edge[np.abs(results["slope"].value) > 0.995].all()


def test_train_noiseless_spectra_accepts_noisy_input_with_errors():
    model = snn.train(make_toy_spectra(1500, noise=0), "depth", members=2, epochs=80)
    precise_stars = make_toy_spectra(1000, 2, noise=0.004)
    noisy_stars = make_toy_spectra(1000, 2, noise=0.04)
    _, precise_errors = compute_residuals(model, "depth", precise_stars)
    noisy_residuals, noisy_errors = compute_residuals(model, "depth", noisy_stars)
    assert noisy_errors.mean() > 3 * precise_errors.mean()
    assert 0.55 < np.mean(noisy_residuals < noisy_errors) < 0.85
    assert compute_flagged_fraction(model.predict(noisy_stars)) < 0.05

    without_errors = snn.Spectra(noisy_stars.wavelength, noisy_stars.flux)
    assert compute_flagged_fraction(model.predict(without_errors)) > 0.95


def test_train_missing_labels_and_masked_samples_stays_accurate():
    star_count = 1500
    stars = make_toy_spectra(star_count)
    rng = np.random.default_rng(0)
    label_errors = np.where(np.arange(star_count) % 2, 3, 0.001)
    stars.meta["slope"] += rng.normal(0, label_errors)
    stars.meta["slope_error"] = label_errors * 1000 * u.mK
    stars.meta["depth"] = MaskedColumn(stars.meta["depth"], mask=rng.random(star_count) < 0.5)
    mask = rng.random(stars.flux.shape) < 0.01
    mask[:, 7] = True
    stars = snn.Spectra(stars.wavelength, stars.flux, stars.error, mask, stars.meta)

    model = snn.train(stars, ["slope", "depth"], **QUICK_OPTIONS)
    assert len(model.wavelength) == 39
    for name, max_error in {"slope": 0.03, "depth": 0.02}.items():
        residuals, _ = compute_residuals(model, name)
        assert residuals.mean() < max_error


@pytest.mark.parametrize(
    ("blue_label", "red_label", "task"),
    [("blue", "red", None), (False, True, None), (7, -3, "classify")],
)
def test_train_classifier_keeps_label_values(blue_label, red_label, task):
    stars = make_toy_spectra(600)
    stars.meta["class"] = np.where(stars.meta["slope"] > 0, red_label, blue_label)
    results = snn.train(stars, "class", task, **QUICK_OPTIONS).predict(UNSEEN_STARS)
    assert results.colnames == ["label", "probability", "runner_up", "flags"]
    expected = np.where(UNSEEN_STARS.meta["slope"] > 0, red_label, blue_label)
    accuracy = np.mean(results["label"] == expected)
    assert accuracy > 0.97
    assert results["probability"].mean() == pytest.approx(accuracy, abs=0.03)
    assert (results["label"] != results["runner_up"]).all()


def test_train_same_seed_invariant_to_thread_count():
    stars = make_toy_spectra(200)
    serial = snn.train(stars, "slope", epochs=3, threads=1)
    parallel = snn.train(stars, "slope", epochs=3, threads=2)
    assert_same_table(serial.predict(UNSEEN_STARS), parallel.predict(UNSEEN_STARS))


def test_train_label_spanning_decades_uses_log_target(library):
    model = snn.train(library[::4], "teff", members=2, epochs=40)
    [target] = model.targets
    assert target.is_log
    assert_allclose(target.label_range, (2300, 50000))
    stars = library[1::40]
    residuals, _ = compute_residuals(model, "teff", stars)
    assert np.median(residuals / stars.meta["teff"]) < 0.02


def test_train_real_stars_accurate_and_calibrated(apogee_stars):
    known, test = apogee_stars
    results = snn.train(known[:3000], members=2, epochs=60).predict(test)
    for name, max_error in {"teff": 106, "logg": 0.23, "mh": 0.155}.items():
        residuals = np.abs(results[name].value - test.meta[name].value)
        assert residuals.mean() < max_error, name
        assert 0.63 < np.mean(residuals < results[f"{name}_error"].value) < 0.73, name
    assert compute_flagged_fraction(results) < 0.03  # 0.6 to 2% for other seeds


def test_train_classifier_real_stars_accurate_and_calibrated(apogee_stars):
    known, test = apogee_stars
    known = known[:2000]
    known.meta["is_giant"] = known.meta["logg"] < 3.5
    results = snn.train(known, "is_giant", **QUICK_OPTIONS).predict(test)
    accuracy = np.mean(results["label"] == (test.meta["logg"] < 3.5))
    # Seeds 0 to 9 give 0.913 to 0.936. No version of the trainer has reached 0.94 on 2000 stars.
    assert accuracy > 0.91
    # Seed 0 is off by 0.006. Seeds 0 to 9 are off by 0.001 to 0.033, since only 200 held-out stars
    # set the temperature, so a change to the random draws alone can break this bound.
    assert results["probability"].mean() == pytest.approx(accuracy, abs=0.02)


def test_train_example_stars_beats_median_label(xp_spectra):
    """The 24 example stars are too few for accuracy, but they need no other data."""
    results = snn.train(xp_spectra, "teff").predict(xp_spectra)
    teff = xp_spectra.meta["teff"].value
    median_residual = np.median(np.abs(results["teff"].value - teff))
    baseline_residual = np.median(np.abs(teff - np.median(teff)))
    # Seed 0 gives a ratio of 0.15. Seeds 0 to 9 give 0.15 to 0.70, since only 2 stars select the
    # best epoch, so a change to the random draws alone can break this bound.
    assert median_residual < 0.4 * baseline_residual
