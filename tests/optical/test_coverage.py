import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.optical.cleaning import CleanedSpectra
from stellarnn.optical.coverage import find_common_gaps, find_usable_ranges, get_pixel_width

NM = np.arange(400.5, 700)


def make_spectra(*invalid_intervals):
    """Return a flat spectrum for each (start, stop) interval in nm, with NaN in that interval."""
    flux = [np.where((start < NM) & (stop > NM), np.nan, 1) for start, stop in invalid_intervals]
    return snn.Spectra(NM * u.nm, flux * u.ct)


def test_get_pixel_width_wide_pixels_raise():
    grid = snn.Spectra(NM[::10] * u.nm, np.ones(30) * u.ct).grid
    with pytest.raises(ValueError, match="step of 10 nm exceeds wavelength / 100"):
        get_pixel_width(grid, 400, 700)


def test_find_usable_ranges_trims_ends_and_replaces_short_ranges():
    spectra = make_spectra((400, 450), (620, 700), (400, 650), (400, 700))
    ranges = find_usable_ranges(spectra, calibration_error=None)
    assert_allclose(ranges, [(450, 700), (400, 620), (450, 700), (450, 700)])


def test_find_common_gaps_ignores_minority_gap():
    samples = [CleanedSpectra(make_spectra((500, 520), (500, 520), (600, 620)), slice(None))]
    assert find_common_gaps(samples, 400, 700) == ((500, 520),)


def test_find_common_gaps_insufficient_range_raises():
    samples = [CleanedSpectra(make_spectra((430, 670)), slice(None))]
    with pytest.raises(ValueError, match="with a gap at 430-670 nm"):
        find_common_gaps(samples, 400, 700)
