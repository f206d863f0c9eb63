"""Tests of the conversion of uncertainties to standard deviations."""

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stellarnn.io.formats.uncertainties import resolve_uncertainty, to_error_quantity, to_sigma


@pytest.mark.parametrize(
    ("role", "expected"),
    [("error", [4, 0, -1]), ("variance", [2, 0, np.nan]), ("ivar", [0.5, np.inf, np.nan])],
)
def test_to_sigma(role, expected):
    assert_array_equal(to_sigma(np.array([4.0, 0, -1]), role), expected)


def test_resolve_uncertainty_squared_unit_implies_variance():
    assert resolve_uncertainty("ERR", "error", "mJy2", u.Jy) == ("variance", u.mJy)


def test_resolve_uncertainty_incompatible_unit_raises():
    with pytest.raises(ValueError, match="ERR is in K"):
        resolve_uncertainty("ERR", "error", "K", u.Jy)


def test_to_error_quantity_all_nan_returns_none():
    assert to_error_quantity(np.full(3, np.nan), u.Jy) is None
