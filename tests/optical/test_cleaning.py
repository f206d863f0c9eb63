import astropy.units as u
import numpy as np
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.optical.cleaning import CleanedSpectra

NM = np.arange(400.0, 700)
EDGES = np.arange(410.0, 690, 10)


def clean_and_rebin(flux):
    [binned_flux] = CleanedSpectra(snn.Spectra(NM * u.nm, flux), slice(None)).rebin(
        EDGES[:-1], EDGES[1:]
    )
    return binned_flux


def test_rebin_removes_spike_and_keeps_gap():
    flux = np.ones(len(NM))
    flux[NM == 455] = 50
    flux[(NM >= 500) & (NM <= 510)] = np.nan
    binned_flux = clean_and_rebin(flux * u.ct)
    is_gap = np.isnan(binned_flux)
    assert EDGES[:-1][is_gap].tolist() == [500]
    assert_allclose(binned_flux[~is_gap], binned_flux[0], rtol=1e-5)


def test_rebin_converts_f_nu_to_f_lambda():
    binned_flux = clean_and_rebin(NM**2 * u.Jy)
    assert_allclose(binned_flux, binned_flux[0], rtol=1e-5)
