"""Tests of images whose bands hold the flux, the error and the mask."""

import numpy as np
import pytest
from astropy.io import fits
from format_helpers import LOG_GRID_ENDS, POWER_LAW_CARDS, POWER_LAW_FLUX, make_image, write_fits
from support import BAD_INDICES, assert_power_law

import stellarnn as snn


def test_read_iraf_bands_file(faults_directory):
    assert_power_law(snn.read(faults_directory / "iraf-bands.fits"))


@pytest.mark.parametrize("name", ["sdss-spSpec.fits", "lamost-dr5.fits"])
def test_read_survey_image_file(faults_directory, name):
    assert_power_law(snn.read(faults_directory / name), masked=BAD_INDICES, ends=LOG_GRID_ENDS)


def test_read_iraf_cube_selects_bands_by_label(tmp_path):
    flux = np.outer([1, 2], POWER_LAW_FLUX)
    labels = {
        "BANDID1": "spectrum - background fit",
        "BANDID2": "raw - background fit",
        "BANDID3": "background",
        "BANDID4": "sigma - cleaned",
    }
    cube = np.stack([flux, 5 * flux, 7 * flux, flux / 50])
    path = write_fits(tmp_path, fits.PrimaryHDU(cube, fits.Header(POWER_LAW_CARDS | labels)))
    assert_power_law(snn.read(path), 2)


def test_read_selects_rows_by_label(tmp_path):
    labels = {"ROW1": "SPECTRUM", "ROW2": "VARIANCE", "ROW3": "SKY"}
    rows = np.array([POWER_LAW_FLUX, (POWER_LAW_FLUX / 50) ** 2, 9 * POWER_LAW_FLUX])
    path = write_fits(tmp_path, make_image(rows, **POWER_LAW_CARDS, **labels))
    assert_power_law(snn.read(path))


def test_read_sdss_image_without_scale_raises(tmp_path):
    path = write_fits(tmp_path, fits.PrimaryHDU(np.ones((4, 10))), TELESCOP="SDSS")
    with pytest.raises(ValueError, match="no wavelength scale"):
        snn.read(path)


def test_read_iraf_section_of_one_order_uses_bands(faults_directory):
    star = snn.read(faults_directory / "open" / "iraf-one-order.fits")
    assert star.wavelength.value[[0, -1]].tolist() == [4000, 4100]
    assert star.flux.value.tolist() == [[100] * 101]
    assert star.error.value.tolist() == [[3] * 101]


def test_read_uves_popler_image_returns_one_normalised_spectrum(tmp_path):
    rows = {
        "Normalized flux spectrum": [1, 0.5, 1],
        "Normalized error": [0.1, 0.1, 0.1],
        "Norm. expected fluctuation": [0.2, 0.2, 0.2],
        "Continuum by which data are normalized": [9, 9, 9],
        "Status": [1, 1, -3],
        "chisq. before clip": [2, 2, 2],
    }
    labels = {f"ARRAY{number}": label for number, label in enumerate(rows, start=1)}
    scale = {"CTYPE1": "LOGLIN", "DC-FLAG": 1, "CRVAL1": 3, "CRPIX1": 1, "CD1_1": 0.5}
    star = snn.read(write_fits(tmp_path, fits.PrimaryHDU(list(rows.values())), **labels, **scale))
    assert star.grid.nm[[0, -1]] == pytest.approx([100, 1000])
    assert star.flux.value[:, :2].tolist() == [[1, 0.5]]
    assert star.error.value[:, :2].tolist() == [[0.1, 0.1]]
    assert star.mask.tolist() == [[False, False, True]]


def test_read_selects_rows_by_array_cards(tmp_path):
    labels = {"ARRAY1": "Flux", "ARRAY2": "Sky", "ARRAY3": "Error"}
    rows = np.outer([1, 9, 0.02], POWER_LAW_FLUX)
    assert_power_law(snn.read(write_fits(tmp_path, make_image(rows, **POWER_LAW_CARDS, **labels))))


@pytest.mark.parametrize("offset_cards", [{}, {"LTV3": -2}])
def test_read_iraf_section_of_sky_band_raises(tmp_path, offset_cards):
    cards = {"BANDID1": "spectrum", "BANDID3": "background", "WAXMAP01": "1 0 2 0 0 2"}
    cards |= offset_cards
    hdu = make_image(np.outer([1, 2], POWER_LAW_FLUX), **POWER_LAW_CARDS, **cards)
    path = write_fits(tmp_path, hdu)
    with pytest.raises(ValueError, match="only band 3, 'background'"):
        snn.read(path)
    assert_power_law(snn.read(path, format="image"), 2, error=None)
