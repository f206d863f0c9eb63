"""Files that earlier releases wrote still load, and give the stored results."""

import numpy as np
import pytest
from astropy.table import Table
from model_helpers import FIXTURE_DIRECTORY, replace_arrays
from numpy.testing import assert_allclose
from support import assert_same_table, make_toy_spectra

import stellarnn as snn
from stellarnn import diva

FORMAT_1_DIRECTORY = FIXTURE_DIRECTORY / "format-1"  # written by version 0.1.0


def make_fixture_spectra(has_nan_sample):
    """Return the toy spectra from which the stored files were made."""
    spectra = make_toy_spectra(10, 5, 12)
    if not has_nan_sample:
        return spectra
    flux = spectra.flux.copy()
    flux[1, 3] = np.nan
    return replace_arrays(spectra, flux=flux)


def read_stored_results(name):
    return Table.read(FORMAT_1_DIRECTORY / f"{name}.ecsv")


def assert_matches_stored_results(table, name):
    assert_same_table(Table(table), read_stored_results(name), rtol=1e-4)


@pytest.mark.parametrize("path", ["format-1/regressor.fits", "format-2/regressor.fits.gz"])
def test_stored_regressor_matches_stored_results(path):
    model = snn.load(FIXTURE_DIRECTORY / path)
    table = model.predict(make_fixture_spectra(has_nan_sample=False))
    assert_matches_stored_results(table, "regressor")


def test_stored_classifier_matches_stored_results():
    model = snn.load(FORMAT_1_DIRECTORY / "classifier.fits.gz")
    table = model.predict(make_fixture_spectra(has_nan_sample=True))
    assert_matches_stored_results(table, "classifier")


@pytest.mark.parametrize("suffix", ["fits", "ecsv", "parquet"])
def test_stored_observations_work_with_stored_and_shipped_model(suffix):
    observations = diva.Observations.read(FORMAT_1_DIRECTORY / f"observations.{suffix}")
    stored_model = snn.load(FORMAT_1_DIRECTORY / "instrument.fits.gz")
    assert_matches_stored_results(stored_model.predict(observations), "instrument")

    stored_teff = read_stored_results("instrument")["teff"].value
    shipped_model_teff = diva.estimate(observations)["teff"].value
    assert np.nanmedian(abs(shipped_model_teff / stored_teff - 1)) < 0.1


@pytest.mark.parametrize("suffix", ["fits", "ecsv", "csv", "parquet", "vot", "tbl"])
def test_stored_spectra_match_originals(suffix):
    actual = snn.read(FORMAT_1_DIRECTORY / f"spectra.{suffix}")
    expected = make_fixture_spectra(has_nan_sample=True)[:3]
    for name in ("wavelength", "flux", "error", "mask"):
        assert_allclose(getattr(actual, name), getattr(expected, name))
    assert_same_table(actual.meta[expected.meta.colnames], expected.meta, rtol=1e-9)
