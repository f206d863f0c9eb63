"""Tests of the conversion of image data to `Spectra`."""

import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import POWER_LAW_CARDS, POWER_LAW_FLUX, make_image, write_fits
from support import ANGSTROM, assert_power_law

import stellarnn as snn


def test_read_blank_integers_masked(tmp_path):
    hdu = make_image(np.int16([5, -99, 7]), BLANK=-99, **POWER_LAW_CARDS)
    assert snn.read(write_fits(tmp_path, hdu)).mask.tolist() == [[False, True, False]]


def test_read_second_axis_spectral_transposes_image(tmp_path):
    cards = {"CTYPE2": "WAVE", "CRVAL2": 4000, "CRPIX2": 1, "CDELT2": 40, "CUNIT2": "Angstrom"}
    hdu = make_image(np.outer(POWER_LAW_FLUX, [1, 2]), BUNIT="FLAM", **cards)
    assert_power_law(snn.read(write_fits(tmp_path, hdu)), 2, error=None)


def test_read_names_rows_from_table(tmp_path):
    hdu = make_image(np.outer([1, 2], POWER_LAW_FLUX), **POWER_LAW_CARDS)
    names = fits.BinTableHDU(Table({"NAME": ["Vega", "Deneb"]}))
    assert list(snn.read(write_fits(tmp_path, hdu, names)).meta["name"]) == ["Vega", "Deneb"]


@pytest.mark.parametrize(
    "cards",
    [
        {"CUNIT1": "nm"},
        {"CUNIT1": "m", "CTYPE1": "WAVE"},
        {"CUNIT1": "", "WAT1_001": "wtype=linear units=microns"},
    ],
)
def test_read_override_units_replaces_wavelength_unit(tmp_path, cards):
    path = write_fits(tmp_path, make_image(POWER_LAW_FLUX, **(POWER_LAW_CARDS | cards)))
    with pytest.raises(ValueError, match="override_units"):
        snn.read(path, wavelength_unit="Angstrom")
    assert_power_law(snn.read(path, wavelength_unit="Angstrom", override_units=True), error=None)


@pytest.mark.parametrize(
    ("name", "unit", "factor", "power"),
    [
        ("ERR", "Jy", 1, 1),
        ("ERR", "mJy", 1000, 1),
        ("ERR", "FLAM", 1, 1),
        ("ERR", "Jy2", 1, 2),
        ("IVAR", "1/(Jy)^2", 1, -2),
    ],
)
def test_read_override_units_applies_to_uncertainty(tmp_path, name, unit, factor, power):
    path = write_fits(
        tmp_path,
        make_image(POWER_LAW_FLUX, "FLUX", BUNIT="Jy"),
        make_image((factor * POWER_LAW_FLUX / 50) ** power, name, BUNIT=unit),
        make_image(ANGSTROM, "WAVE", BUNIT="nm"),
    )
    units = {"wavelength_unit": "Angstrom", "flux_unit": "FLAM"}
    assert_power_law(snn.read(path, **units, override_units=True))
