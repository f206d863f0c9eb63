"""Tests of the units and wavelengths of a table's measurements."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import RAMP_ANGSTROM, RAMP_FLUX, write_fits
from numpy.testing import assert_allclose, assert_array_equal
from support import FLAM

import stellarnn as snn


def test_read_loglam_and_ivar_with_header_unit(tmp_path):
    ivar = np.full(len(RAMP_FLUX), 4.0)
    ivar[0] = 0
    table = Table({"flux": RAMP_FLUX, "loglam": np.log10(RAMP_ANGSTROM), "ivar": ivar})
    hdu = fits.BinTableHDU(table, name="COADD")
    star = snn.read(write_fits(tmp_path, hdu, BUNIT="1E-17 erg/cm^2/s/Ang", COEFF0=3.6))
    assert_allclose(star.wavelength, RAMP_ANGSTROM * u.AA)
    assert_allclose(star.error[0, 1:], 0.5e-17 * FLAM)
    assert_array_equal(star.mask[0], ivar == 0)


@pytest.mark.parametrize(("name", "unit"), [("counts", u.ct), ("adu", u.adu), ("norm_flux", u.one)])
def test_read_flux_name_implies_unit(tmp_path, name, unit):
    (tmp_path / "a.csv").write_text(f"wave_nm,{name}\n400,1\n500,2\n")
    assert snn.read(tmp_path / "a.csv").flux.unit == unit


def test_read_drops_zero_wavelength_padding(tmp_path):
    Table({"wave": [[400, 500, 0]] * u.nm, "flux": [[1, 2, 0]] * u.Jy}).write(tmp_path / "a.fits")
    assert snn.read(tmp_path / "a.fits").flux.value.tolist() == [[1, 2]]


def test_read_flux_in_magnitudes_raises(tmp_path):
    (tmp_path / "a.csv").write_text("wave_nm,flux [mag(AB)]\n400,1\n500,2\n")
    with pytest.raises(ValueError, match="flux must be energy or photons"):
        snn.read(tmp_path / "a.csv")
