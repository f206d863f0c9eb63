"""Tests of APOGEE's apVisit and apStar files."""

import astropy.units as u
import numpy as np
import pytest
from format_helpers import make_image, write_fits
from numpy.testing import assert_allclose
from support import FLAM

import stellarnn as snn


@pytest.mark.parametrize(
    ("name", "sample_count", "first_angstrom"),
    [("apogee-apVisit.fits", 300, 15150), ("apogee-apStar.fits", 200, 15100.8)],
)
def test_read_apogee_file_returns_one_star(faults_directory, name, sample_count, first_angstrom):
    star = snn.read(faults_directory / "open" / name)
    assert star.flux.shape == (1, sample_count)
    assert star.mask.sum() == 1
    assert star.meta["name"][0] == "2M00000000+0000000"
    assert_allclose(star.wavelength[0].to_value(u.AA), first_angstrom, atol=0.05)
    assert_allclose(star.flux[~star.mask].to_value(FLAM), 500e-17, rtol=1e-6)
    assert_allclose(star.error[~star.mask].to_value(FLAM), 5e-17, rtol=1e-6)


def test_read_single_visit_star_ignores_warning_bits(tmp_path):
    scale = {"CRVAL1": 4.179, "CDELT1": 6e-6, "CRPIX1": 1, "CTYPE1": "LOG-LINEAR"}
    path = write_fits(
        tmp_path,
        make_image(np.full(4, 500.0), BUNIT="Flux (10^-17 erg/s/cm^2/Ang)", **scale),
        make_image(np.array([5, 5, 5, 1e10]), BUNIT="Err (10^-17 erg/s/cm^2/Ang)", **scale),
        make_image(np.int16([0, 1, 1 << 12, 0]), BUNIT="Pixel bitmask", **scale),
    )
    assert snn.read(path).mask.tolist() == [[False, True, False, True]]
