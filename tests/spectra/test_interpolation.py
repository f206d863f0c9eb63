"""Tests of the interpolation across masked samples."""

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from stellarnn.spectra.grid import get_grid
from stellarnn.spectra.interpolation import interpolate_masked


def test_interpolate_masked_fills_runs_and_marks_long_ones():
    nm = np.arange(400.0, 500, 10)
    mask = np.zeros((3, 10), bool)
    mask[1, [0, 3, 6, 7]] = True
    mask[2] = True
    [filled] = interpolate_masked(get_grid(nm), np.where(mask, np.nan, nm), mask)
    assert filled.rows.tolist() == [1, 2]
    assert_allclose(filled.flux[0], [410, *nm[1:]])  # the first sample copies its neighbour
    assert np.isnan(filled.flux[1]).all()
    assert_array_equal(filled.is_interpolated, mask[1:])
    assert np.flatnonzero(filled.is_in_long_run[0]).tolist() == [6, 7]
