import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn.spectra.resampling import SIGMA_PER_FWHM
from stellarnn.synthetic.spectrograph import convolve_lsf

NM = np.linspace(480, 520, 801)


def test_convolve_lsf_preserves_constant_flux_beyond_range():
    edges = np.linspace(470, 530, 121)
    flux = convolve_lsf(NM, np.full((1, len(NM)), 3.0), edges[:-1], edges[1:], fwhm=1)
    assert_allclose(flux, 3, rtol=1e-4)


def test_convolve_lsf_broadens_narrow_line_to_fwhm():
    line = np.zeros((1, len(NM)))
    line[0, np.searchsorted(NM, 500)] = 1
    [profile] = convolve_lsf(NM, line, NM - 0.025, NM + 0.025, fwhm=2)
    assert profile.sum() == pytest.approx(1, rel=1e-3)
    sigma = np.sqrt(np.average((NM - 500) ** 2, weights=profile))
    assert sigma / SIGMA_PER_FWHM == pytest.approx(2, rel=0.02)
