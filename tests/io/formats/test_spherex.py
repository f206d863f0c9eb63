"""Tests of SPHEREx's tables of measurements."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn


def make_measurements(**columns):
    """Return two surveys of 12 measurements each, in the order of time."""
    rows = np.arange(24)
    defaults = {
        "ra": np.full(24, 10.0),
        "dec": np.full(24, 20.0),
        "mjd": 60800 + 180 * (rows // 12),
        "flags": np.full(24, 1 << 21),
        "det_id": 1 + rows % 12 // 2,
        "lvf_id": 202518000 + rows // 2,
        "lambda": 0.8 + 0.3 * (rows % 12) + 0.01 * (rows // 12),
        "flux": np.full(24, 1000.0),
        "flux_err": np.full(24, 10.0),
    }
    return Table(defaults | columns)


def test_read_spherex_file_gives_one_masked_spectrum(faults_directory):
    star = snn.read(faults_directory / "open/spherex.tbl")
    assert star.flux.shape == (1, 102)
    assert_array_equal(np.flatnonzero(star.mask), [5])
    assert_allclose(star.flux[~star.mask].to_value(u.uJy), 1000)
    assert_allclose(star.error.to_value(u.uJy), 10)


@pytest.mark.parametrize("suffix", ["csv", "fits"])
def test_read_spherex_surveys_make_one_spectrum(tmp_path, suffix):
    flags = np.resize([1 << 21, 1 << 12, 1 << 33, 2], 24)
    make_measurements(flags=flags).write(tmp_path / f"star.{suffix}")
    star = snn.read(tmp_path / f"star.{suffix}")
    assert star.flux.unit == u.uJy
    assert_array_equal(star.mask, [np.resize([False, False, True, True], 24)])


@pytest.mark.parametrize(
    ("ra", "star_count"), [(np.resize([10.0, 11.0], 24), 2), (10 + np.arange(24) / 100, 1)]
)
def test_iter_read_spherex_repeated_positions_separate_stars(tmp_path, ra, star_count):
    make_measurements(ra=ra).write(tmp_path / "stars.csv")
    assert sum(map(len, snn.iter_read(tmp_path / "stars.csv"))) == star_count
