import numpy as np
from numpy.testing import assert_allclose

from stellarnn.optical.alignment import get_aligner
from stellarnn.optical.cleaning import CleanedSpectra


def test_fill_gaps_restores_missing_bins(stars, config):
    aligner = get_aligner(config)
    expected = aligner.align(CleanedSpectra(stars, slice(4)), config.fwhm).flux
    flux = expected.copy()
    flux[:, 200:210] = np.nan

    gap_fractions = aligner.fill_gaps(flux)

    assert_allclose(gap_fractions, 10 / len(config.nm))
    assert_allclose(flux, expected, rtol=0.1)


def test_extract_lines_returns_depth_relative_to_continuum(config):
    flux = np.full((1, len(config.nm)), 7.0)
    flux[0, 100] = 3.5
    flux[0, 300] = np.nan
    [lines] = get_aligner(config).extract_lines(flux)
    assert_allclose(lines[[100, 200, 300]], [-0.5, 0, 0], atol=0.03)
