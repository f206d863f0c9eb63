import astropy.units as u
import numpy as np
import pytest

import stellarnn as snn
from stellarnn.optical.cleaning import CleanedSpectra
from stellarnn.optical.resolution import DEFAULT_PIXELS_PER_FWHM, estimate_fwhms

PIXEL_WIDTH_NM = 0.4


def test_estimate_fwhms_recovers_example_resolution(stars, config):
    [fwhm] = estimate_fwhms([CleanedSpectra(stars, slice(None))], config, PIXEL_WIDTH_NM)
    assert config.pivot_nm / fwhm == pytest.approx(500, rel=0.15)


def test_estimate_fwhms_without_lines_returns_default(stars, config):
    noise = np.random.default_rng(0).normal(50, 1, stars.flux.shape)
    sample = CleanedSpectra(snn.Spectra(stars.wavelength, noise * u.ct), slice(None))
    [fwhm] = estimate_fwhms([sample], config, PIXEL_WIDTH_NM)
    assert fwhm == DEFAULT_PIXELS_PER_FWHM * PIXEL_WIDTH_NM
