"""Tests of Kurucz's model atmospheres in STScI's layout."""

import astropy.units as u
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import POWER_LAW_FLUX, write_fits
from numpy.testing import assert_allclose
from support import ANGSTROM, FLAM, write_atlas

import stellarnn as snn
from stellarnn import diva


def test_read_atlas_directory_round_trip(tmp_path, small_library):
    directory = write_atlas(tmp_path / "k93", small_library)
    (directory / "catalog.fits").write_bytes(b"")
    atmospheres = snn.Atmospheres(snn.read(directory))
    assert_allclose(atmospheres.labels, snn.Atmospheres(small_library).labels)
    assert_allclose(atmospheres.library.magnitude(), small_library.magnitude(), atol=1e-5)


def test_read_real_files_match_library(data_directory, library):
    actual = snn.read(data_directory / "models/k93")
    atmospheres = snn.Atmospheres(library)
    rows = [atmospheres.find_nearest(*labels) for labels in actual.meta["teff", "logg", "mh"]]
    expected = library[rows]
    assert list(expected.meta["logg"]) == list(actual.meta["logg"])
    actual_dispi = diva.observe(actual, noise=False).dispi
    assert_allclose(actual_dispi, diva.observe(expected, noise=False).dispi, rtol=3e-3)


def test_read_text_teff_card_raises(tmp_path):
    hdu = fits.BinTableHDU(Table({"WAVELENGTH": ANGSTROM * u.AA, "g45": POWER_LAW_FLUX * FLAM}))
    with pytest.raises(ValueError, match="TEFF must be a number, not 'hot'"):
        snn.read(write_fits(tmp_path, hdu, TEFF="hot", LOG_Z=0))
