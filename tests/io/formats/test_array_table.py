"""Tests of tables with one spectrum per row."""

import astropy.units as u
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import RAMP_ANGSTROM, RAMP_FLUX, make_image, write_fits
from support import BAD_INDICES, assert_power_law

import stellarnn as snn


def test_read_eso_files(faults_directory):
    assert_power_law(snn.read(faults_directory / "eso-qual.fits"), masked=BAD_INDICES)
    assert_power_law(snn.read(faults_directory / "eso-err-flux.fits"))


def test_iter_read_rows_on_different_grids(tmp_path):
    wavelengths = [RAMP_ANGSTROM, RAMP_ANGSTROM + 50] * u.AA
    Table({"WAVE": wavelengths, "FLUX": [RAMP_FLUX, RAMP_FLUX] * u.Jy}).write(tmp_path / "a.fits")
    batches = snn.iter_read(tmp_path / "a.fits")
    assert [batch.wavelength[0].value for batch in batches] == [4000, 4050]


@pytest.mark.parametrize(
    ("wavelength_hdu", "message"),
    [
        (make_image(None, "WAVELENGTH", BUNIT="nm"), "WAVELENGTH must be an image"),
        (fits.BinTableHDU(Table({"w": ["a", "b"]}), name="WAVELENGTH"), "must hold numbers"),
    ],
)
def test_read_invalid_wavelength_extension_raises(tmp_path, wavelength_hdu, message):
    flux_hdu = fits.BinTableHDU(Table({"FLUX": [[1.0, 2.0]] * u.Jy}))
    with pytest.raises(ValueError, match=message):
        snn.read(write_fits(tmp_path, flux_hdu, wavelength_hdu))
