"""Tests of the images in the SWS and CASSIS atlases."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from format_helpers import RAMP_ANGSTROM, RAMP_FLUX
from numpy.testing import assert_array_equal

import stellarnn as snn


@pytest.mark.parametrize("cards", [{"INSTRUME": "SWS"}, {"COL01DEF": "wavelength", "BUNIT": "Jy"}])
def test_read_atlas_image(tmp_path, cards):
    microns = RAMP_ANGSTROM / 500
    error = RAMP_FLUX / 10
    image = np.column_stack([microns, RAMP_FLUX, error, RAMP_FLUX])
    fits.writeto(tmp_path / "a.fit", image, fits.Header(cards))
    star = snn.read(tmp_path / "a.fit")
    assert_array_equal(star.wavelength, microns * u.um)
    assert_array_equal(star.error[0], error * u.Jy)
