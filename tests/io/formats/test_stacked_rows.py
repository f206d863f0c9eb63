"""Tests of images whose rows are the wavelength, the flux and the error."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from format_helpers import IS_BAD, POWER_LAW_CARDS, POWER_LAW_FLUX, RAMP_FLUX, write_fits
from numpy.testing import assert_allclose
from support import ANGSTROM, BAD_INDICES, assert_power_law

import stellarnn as snn
from stellarnn.tables import chunks

ROWS = np.array([ANGSTROM, POWER_LAW_FLUX, POWER_LAW_FLUX / 50])
UNITS = {"wavelength_unit": "Angstrom", "flux_unit": "FLAM"}
SPEXTOOL_CARDS = {"XUNITS": "A", "YUNITS": "ergss-1cm-2A-1", "OBJECT": "Vega"}


def test_read_spextool_file(faults_directory):
    star = snn.read(faults_directory / "open" / "spextool.fits")
    assert_allclose(star.wavelength[[0, -1]].to_value(u.um), [0.7, 2.5], rtol=1e-6)
    assert_allclose(star.flux.to_value("W / (m2 um)"), np.full((1, 100), 2e-14), rtol=1e-6)
    assert_allclose(star.error.to_value("W / (m2 um)"), 1e-16, rtol=1e-6)


@pytest.mark.parametrize(
    ("name", "sample_count"), [("M9V_LHS2924.fits", 4116), ("10126_10349.fits.gz", 564)]
)
def test_read_real_spextool_file(data_directory, name, sample_count):
    star = snn.read(data_directory / "nir" / "native" / name)
    assert star.error.shape == (1, sample_count)
    assert star.wavelength.unit == u.um


@pytest.mark.parametrize("name", ["stacked-rows-with-scale.fits", "quoted-bzero.fits"])
def test_read_script_file(faults_directory, name):
    assert_power_law(snn.read(faults_directory / "open" / name, **UNITS))


@pytest.mark.parametrize(
    "cards",
    [
        {},
        POWER_LAW_CARDS,
        POWER_LAW_CARDS | {"CRVAL1": 3000},
        POWER_LAW_CARDS | {"BANDID1": "spectrum", "APNUM1": "1 1"},
        {"CTYPE1": "RA---TAN", "CRVAL1": 45, "CRPIX1": 1, "CD1_1": 1e-4},
        {"ROW1": "wavelength", "ROW2": "flux", "ROW3": "error"},
    ],
    ids=["no scale", "equal scale", "stale scale", "stale bands", "sky scale", "labels"],
)
def test_read_rows_under_any_header_returns_one_star(tmp_path, cards):
    assert_power_law(snn.read(write_fits(tmp_path, fits.PrimaryHDU(ROWS), **cards), **UNITS))


def test_read_columns_returns_one_star(tmp_path):
    assert_power_law(snn.read(write_fits(tmp_path, fits.PrimaryHDU(ROWS.T)), **UNITS))


def test_iter_read_rows_larger_than_chunk_returns_one_star(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 100)
    [star] = snn.iter_read(write_fits(tmp_path, fits.PrimaryHDU(ROWS), **POWER_LAW_CARDS))
    assert_power_law(star)


def test_read_monotonic_star_rows_returns_every_star(tmp_path):
    rows = np.array([RAMP_FLUX, 100 * RAMP_FLUX[::-1], RAMP_FLUX / 100])
    assert len(snn.read(write_fits(tmp_path, fits.PrimaryHDU(rows), **POWER_LAW_CARDS))) == 3


def test_read_row_of_flags_masks_samples(tmp_path):
    path = write_fits(tmp_path, fits.PrimaryHDU(np.vstack([ROWS, IS_BAD])), **SPEXTOOL_CARDS)
    assert_power_law(snn.read(path), masked=BAD_INDICES)


def test_read_unknown_fourth_row_requires_row_numbers(tmp_path):
    path = write_fits(tmp_path, fits.PrimaryHDU(np.insert(ROWS, 2, 9 * POWER_LAW_FLUX, axis=0)))
    with pytest.raises(ValueError, match="other 3 rows are unknown"):
        snn.read(path, **UNITS)
    assert_power_law(snn.read(path, columns={"error": "4"}, **UNITS))
    with pytest.raises(ValueError, match="row number from 1 to 4, not '5'"):
        snn.read(path, columns={"error": "5"}, **UNITS)


@pytest.mark.parametrize("cards", [{"NORDERS": 2, "NAPS": 2}, {}], ids=["counts", "no counts"])
def test_read_spextool_cube_splices_orders_of_each_aperture(tmp_path, cards):
    cube = np.full((4, 3, 60), np.nan)
    for aperture in range(2):
        rows = ROWS * [[1], [aperture + 1], [aperture + 1]]
        cube[aperture] = rows[:, 40:]
        cube[2 + aperture, :, :40] = rows[:, :40]
    stars = snn.read(write_fits(tmp_path, fits.PrimaryHDU(cube), **SPEXTOOL_CARDS, **cards))
    assert_power_law(stars, 2)
    assert list(stars.meta["name"]) == ["Vega 1", "Vega 2"]


def test_read_spextool_cube_with_stale_aperture_count_returns_one_star(tmp_path):
    cube = np.full((2, 3, 60), np.nan)
    cube[0] = ROWS[:, 40:]
    cube[1, :, :40] = ROWS[:, :40]
    path = write_fits(tmp_path, fits.PrimaryHDU(cube), **SPEXTOOL_CARDS, NORDERS=2, NAPS=2)
    assert_power_law(snn.read(path))


def test_read_spextool_two_dimensional_extraction_raises(tmp_path):
    rows = ROWS[[0, 1, 1, 1, 2, 2, 2]]
    with pytest.raises(ValueError, match="other 6 rows are unknown"):
        snn.read(write_fits(tmp_path, fits.PrimaryHDU(rows), **SPEXTOOL_CARDS))


@pytest.mark.parametrize(
    ("spelling", "expected_unit"),
    [
        ("ergs s-1 cm-2 A-1", "erg / (s cm2 Angstrom)"),
        ("ergss-1cm-2Hz-1", "erg / (s cm2 Hz)"),
        ("W m-2 um-1", "W / (m2 um)"),
        ("Wm-2Hz-1", "W / (m2 Hz)"),
        ("DN / s", "adu / s"),
    ],
)
def test_read_spextool_flux_unit_spelling_parsed(tmp_path, spelling, expected_unit):
    path = write_fits(tmp_path, fits.PrimaryHDU(ROWS), XUNITS="A", YUNITS=spelling)
    assert snn.read(path).flux.unit == u.Unit(expected_unit)


def test_read_spextool_negative_padding_dropped(tmp_path):
    rows = np.hstack([ROWS, np.full((3, 2), -999)])
    assert_power_law(snn.read(write_fits(tmp_path, fits.PrimaryHDU(rows), **SPEXTOOL_CARDS)))


def test_read_fourth_row_of_nan_masks_nothing(tmp_path):
    rows = np.vstack([ROWS, np.full_like(ROWS[0], np.nan)])
    assert_power_law(snn.read(write_fits(tmp_path, fits.PrimaryHDU(rows)), **UNITS))


def test_read_row_of_signal_to_noise_ratios_warns(tmp_path, caplog):
    rows = np.array([ANGSTROM, POWER_LAW_FLUX, POWER_LAW_FLUX / ROWS[2]])
    snn.read(write_fits(tmp_path, fits.PrimaryHDU(rows), **SPEXTOOL_CARDS))
    assert "row 3 is read as the error" in caplog.text
