"""Tests of assigning the images of a FITS file to their roles."""

import numpy as np
import pytest
from format_helpers import IS_BAD, POWER_LAW_CARDS, POWER_LAW_FLUX, make_image, write_fits
from support import ANGSTROM, BAD_INDICES, assert_power_law

import stellarnn as snn


@pytest.mark.parametrize(
    "name", ["image-std.fits", "image-std-with-scale.fits", "iraf-sigma-extension.fits"]
)
def test_read_file_with_error_extension(faults_directory, name):
    assert_power_law(snn.read(faults_directory / name))


@pytest.mark.parametrize(("name", "power"), [("ERR", 1), ("STD", 1), ("VAR", 2), ("IVAR", -2)])
@pytest.mark.parametrize("cards", [{}, POWER_LAW_CARDS], ids=["without scale", "with scale"])
@pytest.mark.parametrize("star_count", [1, 3])
def test_read_uncertainty_extension_adds_no_star(tmp_path, name, power, cards, star_count):
    flux = np.outer(1 + np.arange(star_count), POWER_LAW_FLUX).squeeze()
    path = write_fits(
        tmp_path,
        make_image(flux, "SCI", **POWER_LAW_CARDS),
        make_image((flux / 50) ** power, name, **cards),
        make_image(np.broadcast_to(IS_BAD, flux.shape).astype("u1"), "DQ", **cards),
    )
    assert_power_law(snn.read(path), star_count, masked=BAD_INDICES)


def test_read_muse_layout_uses_variance_and_skips_sky_copy(tmp_path):
    path = write_fits(
        tmp_path,
        make_image(POWER_LAW_FLUX, "RED_DATA", **POWER_LAW_CARDS),
        make_image((POWER_LAW_FLUX / 50) ** 2, "RED_STAT", BUNIT="(erg/s/cm**2/Angstrom)**2"),
        make_image(POWER_LAW_FLUX, "RED_DATA_NOSS", **POWER_LAW_CARDS),
    )
    assert_power_law(snn.read(path))


def test_read_desi_cframe_skips_chi_squared(faults_directory):
    stars = snn.read(faults_directory / "open" / "desi-cframe.fits")
    assert stars.flux.value.tolist() == [[50] * 200] * 3
    assert (stars.error.value == 0.5).all()


@pytest.mark.parametrize("cards", [{}, {"BUNIT": "km/s"}])
def test_read_unknown_extension_without_flux_unit_adds_no_star(tmp_path, cards):
    path = write_fits(
        tmp_path,
        make_image(POWER_LAW_FLUX, "FLUX", BUNIT="FLAM"),
        make_image(np.ones(100), "GOODNESS", **cards),
        make_image(ANGSTROM, "WAVE", BUNIT="Angstrom"),
    )
    assert_power_law(snn.read(path), error=None)
