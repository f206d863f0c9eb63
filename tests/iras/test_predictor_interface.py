import pickle
from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_array_equal
from support import assert_same_table

import stellarnn as snn
from stellarnn import Flag, iras

MODEL_NAMES = ["iras", "iras-short", "iras-long"]


@pytest.fixture(scope="module")
def noise():
    flux = np.random.default_rng(0).normal(10, 1, (300, len(iras.CHANNELS)))
    return snn.Spectra(iras.CHANNELS, flux * u.Jy)


@pytest.fixture(scope="module")
def mixed_ranges():
    """Three spectra, with the full, the short and the long range."""
    spectra = iras.simulate(3, labels=6)
    mask = np.array(
        [0 * u.um > iras.CHANNELS, 13 * u.um < iras.CHANNELS, 10 * u.um > iras.CHANNELS]
    )
    return snn.Spectra(iras.CHANNELS, spectra.flux, mask=mask)


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_predict_flags_noise_as_unfamiliar(noise, name):
    model = snn.load(name)
    flags = model.predict(noise)["flags"]
    # The noise test has a threshold of 2.3 standard deviations, so up to 1% of noise passes it.
    assert np.mean((flags & Flag.UNFAMILIAR) != 0) >= 0.99
    assert_array_equal(model.predict_arrays(noise).flags, flags)


def test_predict_noise_matches_classify(noise):
    table = snn.load("iras").predict(noise)
    assert table["flags"].all()
    assert_same_table(table, iras.classify(noise))


def test_predict_arrays_partial_ranges_matches_classify(mixed_ranges):
    table = iras.classify(mixed_ranges)
    probabilities, _, flags = snn.load("iras").predict_arrays(mixed_ranges)
    assert table.meta["MODEL"] == "iras iras-short iras-long"
    assert_array_equal(probabilities.max(axis=1), table["probability"])
    assert_array_equal(flags, table["flags"])


def test_report_partial_ranges_plots_each_spectrum(tmp_path, mixed_ranges):
    snn.load("iras").report(mixed_ranges, tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count("<img") == 3


@pytest.mark.parametrize("name", MODEL_NAMES)
def test_pickle_keeps_noise_test(noise, name):
    model = snn.load(name)
    assert_same_table(pickle.loads(pickle.dumps(model)).predict(noise), model.predict(noise))


def test_save_keeps_weights_but_not_noise_test(tmp_path, noise):
    model = snn.load("iras")
    model.save(tmp_path / "copy.fits")
    saved = snn.load(tmp_path / "copy.fits")
    assert_array_equal(saved.predict_arrays(noise).values, model.predict_arrays(noise).values)
    assert not saved.predict(noise)["flags"].all()


def test_replace_changes_checksum():
    model = snn.load("iras")
    assert replace(model, description="changed").checksum != model.checksum


def test_inspection_methods_accept_shipped_model():
    model = snn.load("iras")
    spectra = iras.simulate(17)
    assert model.expected(spectra).flux.shape == spectra.flux.shape
    assert model.evaluate(spectra)["count"].sum() == 17
    assert len(model.importance(spectra)) == len(iras.CHANNELS)
    assert model.handle() is not None
