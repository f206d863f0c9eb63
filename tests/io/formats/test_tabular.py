"""Tests of the layouts of generic tables."""

import astropy.units as u
from astropy.io import fits
from astropy.table import Table
from format_helpers import RAMP_ANGSTROM, RAMP_FLUX, write_fits
from numpy.testing import assert_array_equal
from support import assert_power_law

import stellarnn as snn


def test_read_cross_layout_file(faults_directory):
    assert_power_law(snn.read(faults_directory / "specutils-three-spectra.fits"), 3)


def test_read_table_extension_per_star(tmp_path):
    def make_hdu(name, flux):
        table = Table({"wave": RAMP_ANGSTROM * u.AA, "flux": flux * u.Jy}, meta={"OBJECT": name})
        return fits.table_to_hdu(table)

    stars = snn.read(write_fits(tmp_path, make_hdu("s1", RAMP_FLUX), make_hdu("s2", 2 * RAMP_FLUX)))
    assert_array_equal(stars.flux.value, [RAMP_FLUX, 2 * RAMP_FLUX])
    assert list(stars.meta["name"]) == ["s1", "s2"]
