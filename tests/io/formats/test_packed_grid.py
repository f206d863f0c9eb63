"""Tests of model grids in one FITS file."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import make_image, write_fits
from numpy.testing import assert_allclose

import stellarnn as snn


def write_grid(directory, label_name):
    return write_fits(
        directory,
        make_image(np.array([400.0, 500]), "WAVELENGTH"),
        fits.BinTableHDU(Table({label_name: [5000]}), name="MODELS"),
        make_image(np.int16([[3000, 4000]]), "LOGFLUX"),
    )


def test_read_model_grid_decodes_flux(tmp_path):
    models = snn.read(write_grid(tmp_path, "teff"))
    assert_allclose(models.flux.value, [[1e3 / 400, 1e4 / 500]])
    assert models.meta["teff"].unit == u.K


def test_read_model_grid_without_teff_raises(tmp_path):
    with pytest.raises(ValueError, match="MODELS must be a table with the column teff"):
        snn.read(write_grid(tmp_path, "logg"))
