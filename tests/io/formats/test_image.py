"""Tests of generic FITS images, and of the arms of one object."""

import numpy as np
import pytest
from astropy.io import fits
from format_helpers import (
    POWER_LAW_CARDS,
    POWER_LAW_FLUX,
    make_arm,
    make_image,
    make_power_law_table,
    write_fits,
)
from support import assert_power_law

import stellarnn as snn

BLUE_SAMPLES = slice(55)
RED_SAMPLES = slice(50, None)


def test_read_file_with_star_rows(faults_directory):
    assert_power_law(snn.read(faults_directory / "image-one-star-per-row.fits"), 3)


def test_read_file_with_two_arms(faults_directory):
    star = snn.read(faults_directory / "two-arms.fits")
    assert_power_law(star, error=None)
    assert list(star.meta["name"]) == ["Myrtle"]


def test_read_compressed_image(tmp_path):
    header = fits.Header(POWER_LAW_CARDS)
    hdu = fits.CompImageHDU(POWER_LAW_FLUX, header, compression_type="GZIP_1", quantize_level=0)
    assert_power_law(snn.read(write_fits(tmp_path, hdu)), error=None)


def test_read_merges_arms_of_one_object(tmp_path):
    arms = make_arm(RED_SAMPLES, "RED"), make_arm(BLUE_SAMPLES, "BLUE")
    star = snn.read(write_fits(tmp_path, *arms, OBJECT="Vega"))
    assert_power_law(star, error=None)
    assert star.flux.shape == (1, 100)
    assert list(star.meta["name"]) == ["Vega"]


def test_iter_read_separates_arms_of_different_objects(tmp_path):
    arms = make_arm(RED_SAMPLES, "RED", OBJECT="A"), make_arm(BLUE_SAMPLES, "BLUE", OBJECT="B")
    stars = snn.iter_read(write_fits(tmp_path, *arms))
    assert [star.meta["name"][0] for star in stars] == ["A", "B"]


def test_iter_read_separates_overlapping_slits_with_different_flux(tmp_path):
    first_slit = make_arm(slice(70), "SCI")
    second_slit = make_arm(slice(30, None), "SCI")
    second_slit.data = 2 * second_slit.data
    path = write_fits(tmp_path, first_slit, second_slit, OBJECT="mask")
    assert len(list(snn.iter_read(path))) == 2


def test_read_frame_with_spatial_axis_raises(tmp_path):
    frame = make_image(np.ones((3, 100)), "SCI", CTYPE2="SPATIAL", **POWER_LAW_CARDS)
    with pytest.raises(ValueError, match="SCI is a frame or a cube"):
        snn.read(write_fits(tmp_path, frame))


def test_read_frame_beside_table_returns_table(tmp_path):
    frame = make_image(np.ones((3, 100)), "SCI", CTYPE2="RA---TAN", **POWER_LAW_CARDS)
    table = fits.table_to_hdu(make_power_law_table())
    assert_power_law(snn.read(write_fits(tmp_path, table, frame)))
