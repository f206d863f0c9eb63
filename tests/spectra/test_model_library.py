"""Tests of the built-in library of model atmospheres."""

from importlib.resources import files

import astropy.units as u
import build_library
import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn

LIBRARY_FILE = files("stellarnn.spectra") / "data/library.npz"


def test_library_contents(library):
    teff = library.meta["teff"]
    assert len(library) == 9071
    assert (teff < 4000).sum() == 1836
    assert (teff.min(), teff.max()) == (2300, 50000)
    assert teff.unit == u.K
    assert len(np.unique(library.meta.as_array())) == 9071
    assert not library.mask.any()
    assert len(LIBRARY_FILE.read_bytes()) < 6e6


def test_library_solar_model_matches_sun(select_dwarfs):
    sun = select_dwarfs(5750)
    absolute_v_mag = sun.magnitude("V") - 5 * np.log10(u.R_sun.to(u.pc) / 10)
    assert absolute_v_mag == pytest.approx(4.83, abs=0.05)
    assert sun.magnitude("B") - sun.magnitude("V") == pytest.approx(0.66, abs=0.04)


def test_library_cache_isolated_from_callers():
    snn.library().meta["teff"][:] = 0
    assert snn.library().meta["teff"].min() == 2300
    with pytest.raises(ValueError, match="read-only"):
        snn.library().flux.value[0] = 0


def test_build_library_reproduces_stored_file(data_directory):
    arrays = build_library.build_library_arrays(data_directory / "models-wide")
    with np.load(LIBRARY_FILE) as stored:
        for name, array in arrays.items():
            assert_array_equal(stored[name], array)


def test_library_model_matches_source_grid(data_directory, select_dwarfs):
    star = select_dwarfs(9000)
    with fits.open(data_directory / "models-wide/kurucz1993.fits.gz") as hdus:
        row = hdus["MODELS"].data.tolist().index([9000, 4.5, 0])
        nm = hdus["WAVELENGTH"].data
        f_lambda = 10 ** (hdus["LOGFLUX"].data[row] / 1000) / nm
        expected = np.interp(star.grid.nm, nm, f_lambda)
    assert_allclose(star.flux.value[0], expected, rtol=1e-5)
