"""Tests of BaSeL's .cor files."""

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose
from support import write_basel

import stellarnn as snn
from stellarnn import diva

NM = np.r_[9.1, np.arange(100, 1319.0), 160000]


def compute_eddington_flux(star):
    """Return the flux of `star` at NM. The first two values test Fortran's number formats."""
    f_nu = star.flux.to("erg / (s cm2 Hz)", u.spectral_density(star.wavelength))[0].value
    return np.r_[0, 1e-120, np.interp(NM[2:], star.grid.nm, f_nu / (4 * np.pi))]


def test_read_basel_matches_library(tmp_path, select_dwarfs):
    declared_mh_by_teff = {4000: 0.1, 9000: 0.2, 5000: 0.1}
    models = [
        (teff, -1.02, mh, compute_eddington_flux(select_dwarfs(teff)))
        for teff, mh in declared_mh_by_teff.items()
    ]
    spectra = snn.read(write_basel(tmp_path / "lcb_p01.cor", NM, models))
    assert list(spectra.meta["teff", "logg", "mh"][1]) == [9000, -1.02, 0.1]
    assert_allclose(spectra.flux.value[0, :2], [0, 4e-120 * np.pi])
    assert_allclose(spectra.magnitude(), select_dwarfs(4000, 9000, 5000).magnitude(), atol=0.003)
    actual = diva.observe(spectra[1], noise=False)
    expected = diva.observe(select_dwarfs(9000), noise=False)
    assert_allclose(actual.dispi, expected.dispi, rtol=0.01)


@pytest.fixture
def misnamed_file(tmp_path, select_dwarfs):
    model = (5000, 4, 0, compute_eddington_flux(select_dwarfs(5000)))
    return write_basel(tmp_path / "a_m20.cor", NM, [model])


def test_read_basel_wrong_metallicity_in_name_raises(misnamed_file):
    with pytest.raises(ValueError, match=r"name gives \[M/H\] = -2, but a model declares 0"):
        snn.read(misnamed_file)


def test_read_basel_truncated_raises(misnamed_file):
    misnamed_file.write_text(misnamed_file.read_text()[:-500])
    with pytest.raises(ValueError, match="damaged"):
        snn.read(misnamed_file)
