"""Tests of the wavelength bins."""

import numpy as np
from numpy.testing import assert_allclose

from stellarnn.spectra.grid import Grid, format_range, get_grid


def test_grid_unsorted_and_repeated_samples_share_bins():
    grid = Grid(np.array([504.0, 500, 502, 502]))
    assert grid.bin_index.tolist() == [2, 0, 1, 1]
    assert grid.lower.tolist() == [499, 501, 503]
    assert grid.upper.tolist() == [501, 503, 505]


def test_grid_wide_step_becomes_gap():
    grid = Grid(np.r_[400.0:500, 600:700])
    assert grid.find_gaps(450, 650).tolist() == [[499.5, 599.5]]
    assert grid.get_bin_width(np.array([450, 550])).tolist() == [1, 0]


def test_grid_clusters_of_exposures_have_no_gaps():
    nm = (np.arange(400.0, 500)[:, None] + np.linspace(0, 0.02, 20)).ravel()
    assert len(Grid(nm).find_gaps(400, 499)) == 0


def test_interpolation_matrix_matches_numpy():
    nm = np.array([400.0, 410, 430])
    flux = np.array([1.0, 3, 2])
    new_nm = np.array([405.0, 425, 430])
    matrix = Grid(nm).build_interpolation_matrix(new_nm)
    assert_allclose(matrix @ flux, np.interp(new_nm, nm, flux))


def test_get_grid_equal_wavelengths_share_instance():
    assert get_grid(np.arange(400.0, 410)) is get_grid(np.arange(400.0, 410))


def test_format_range_switches_to_microns():
    assert format_range(400, 700) == "400-700 nm"
    assert format_range(7670, 22740) == "7.67-22.74 µm"
