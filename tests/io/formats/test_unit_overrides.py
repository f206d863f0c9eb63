"""Tests of `override_units` in the formats of tables."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn


@pytest.mark.parametrize(
    "name",
    [
        "gaia/XP_SAMPLED_RAW_dr3int6.ecsv",
        "gaia/continuous/XP_CONTINUOUS_RAW.csv",
        "models/k93/kp00_*.fits",
        "iras/native/*_corrected*",
        "optical/native/spec-0266-51602-0031.fits",
        "optical/native/3706125.fits",
        "nir/native/simp_j0136_binned.csv",
    ],
)
def test_read_override_units_relabels_values(data_directory, name):
    path = min(data_directory.glob(name))
    expected = snn.read(path)
    actual = snn.read(path, wavelength_unit="pm", flux_unit="nJy", override_units=True)
    assert_array_equal(actual.wavelength, expected.wavelength.value * u.pm)
    assert_array_equal(actual.flux, expected.flux.value * u.nJy)
    assert_array_equal(actual.error_values, expected.error_values)


@pytest.mark.parametrize(
    ("name", "value", "unit"),
    [
        ("error", 0.1, "Jy"),
        ("error", 100, "mJy"),
        ("error", 0.01, "Jy2"),
        ("ivar", 100, "Jy-2"),
        ("error", 0.1, "ct"),
        ("error", 0.1, "K"),
    ],
)
def test_read_override_units_keeps_relative_error(tmp_path, name, value, unit):
    columns = {"wavelength": [400, 500] * u.nm, "flux": [1, 1] * u.Jy}
    Table(columns | {name: np.full(2, value) * u.Unit(unit)}).write(tmp_path / "star.ecsv")
    star = snn.read(tmp_path / "star.ecsv", flux_unit="counts", override_units=True)
    assert_allclose(star.error.to_value(u.ct), 0.1)
