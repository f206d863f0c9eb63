"""Tests of the classification and conversion of units."""

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn.spectra.units import (
    broadcast_per_star,
    compute_f_lambda_factor,
    compute_shape_factor,
    get_density_power,
    get_flux_kind,
    make_uniform_wavelengths,
)


@pytest.mark.parametrize(
    ("unit", "kind", "density_power"),
    [
        ("W / (m2 um)", "calibrated flux", 1),
        ("W / m2", "calibrated flux", 0),
        ("mJy", "calibrated flux", -1),
        ("adu / s", "counts", 1),
        ("", "normalised flux", 1),
    ],
)
def test_flux_kind_and_density_power(unit, kind, density_power):
    assert get_flux_kind(u.Unit(unit)) == kind
    assert get_density_power(u.Unit(unit)) == density_power


def test_counts_have_shape_factor_but_no_f_lambda_factor():
    nm = np.array([400.0, 800])
    assert compute_shape_factor(u.ct, nm).tolist() == [1, 1]
    with pytest.raises(ValueError, match="needs calibrated flux"):
        compute_f_lambda_factor(u.ct, nm)


def test_make_uniform_wavelengths_includes_stop():
    assert_allclose(make_uniform_wavelengths(400, 400.3, 0.1).value, [400, 400.1, 400.2, 400.3])


def test_broadcast_per_star_rejects_other_units():
    assert broadcast_per_star("ebv", 0.5 * u.mag, 2, low=0, high=1).tolist() == [0.5, 0.5]
    with pytest.raises(ValueError, match="ebv must be in plain magnitudes"):
        broadcast_per_star("ebv", 0.5 * u.K, 2, low=0, high=1)
