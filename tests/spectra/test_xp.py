"""Tests of the sampling of Gaia's XP coefficients, which io/formats also compares with GaiaXPy."""

import astropy.units as u
import numpy as np
from astropy.table import Table
from numpy.testing import assert_array_equal

from stellarnn.spectra.grid import get_grid
from stellarnn.spectra.xp import (
    Coefficients,
    get_release_wavelength,
    get_releases,
    sample_coefficients,
)


def test_sample_coefficients_without_bp_keeps_rp_range():
    bp = Coefficients(np.full((1, 55), np.nan))
    rp = Coefficients(np.ones((1, 55)))
    [flux], _ = sample_coefficients("dr3", bp, rp)
    assert_array_equal(np.isfinite(flux), get_release_wavelength("dr3") > 635 * u.nm)


def test_get_releases_prefers_meta_to_grid():
    dr3_grid = get_grid(get_release_wavelength("dr3").value)
    assert get_releases(dr3_grid, Table()) == {"Gaia DR3"}
    assert get_releases(dr3_grid, Table({"data_release": ["Gaia DR4"]})) == {"Gaia DR4"}
    assert get_releases(get_grid(np.arange(400.0, 500)), Table()) == set()
