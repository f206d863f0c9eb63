"""Upgrading descriptions of earlier formats."""

import pytest
from astropy.io import fits
from model_helpers import FIXTURE_DIRECTORY, FORMAT_1_REGRESSOR_PATH

import stellarnn as snn
from stellarnn.model.serialization.migrations import migrate_description


def test_migrated_model_saves_as_stored_format_2(tmp_path):
    snn.load(FORMAT_1_REGRESSOR_PATH).save(tmp_path / "model.fits")
    stored_checksum = fits.getval(FIXTURE_DIRECTORY / "format-2/regressor.fits.gz", "SHA256")
    assert fits.getval(tmp_path / "model.fits", "SHA256") == stored_checksum


def test_migrate_description_converts_sharpness_to_temperature():
    classes = migrate_description({"part": "Classes", "sharpness": 4}, format_version=1)
    assert (classes["kind"], classes["temperature"]) == ("classes", 0.25)


@pytest.mark.parametrize("sharpness", [0, None, "4"])
def test_migrate_description_invalid_sharpness_omits_temperature(sharpness):
    classes = migrate_description({"part": "Classes", "sharpness": sharpness}, format_version=1)
    assert "temperature" not in classes  # which the schema then reports
