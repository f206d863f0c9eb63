"""Tests of SDSS's spPlate files."""

import numpy as np
import pytest
from astropy.io import fits
from format_helpers import IS_BAD, POWER_LAW_CARDS, POWER_LAW_FLUX, make_image, write_fits
from numpy.testing import assert_allclose
from support import BAD_INDICES, FLAM, assert_power_law

import stellarnn as snn

NO_DATA_BIT = 1 << 24
WARNING_BIT = 1 << 4


def test_read_plate_file(faults_directory):
    stars = snn.read(faults_directory / "open" / "sdss-spPlate.fits")
    assert len(stars) == 6
    assert np.flatnonzero(stars.mask.any(axis=0)).tolist() == [7]
    assert_allclose(stars.flux[~stars.mask].to_value(FLAM), 50e-17, rtol=1e-6)
    assert_allclose(stars.error[~stars.mask].to_value(FLAM), 0.5e-17, rtol=1e-6)


@pytest.mark.parametrize("fiber_count", [4, 6])
def test_read_plate_with_unnamed_extensions(tmp_path, fiber_count):
    flux = np.outer(1 + np.arange(fiber_count), POWER_LAW_FLUX)
    flags = np.broadcast_to(np.where(IS_BAD, NO_DATA_BIT, WARNING_BIT), flux.shape)
    planes = (flux / 50) ** -2, flags, flags, np.ones_like(flux)
    extensions = [make_image(plane, **POWER_LAW_CARDS) for plane in planes]
    cards = POWER_LAW_CARDS | {"TELESCOP": "SDSS 2.5-M"}
    path = write_fits(tmp_path, fits.PrimaryHDU(flux), *extensions, **cards)
    assert_power_law(snn.read(path), fiber_count, masked=BAD_INDICES)
