"""Tests of finding a table's columns by role, and of converting them to numbers."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from astropy.time import Time
from format_helpers import RAMP_ANGSTROM, RAMP_FLUX
from numpy.testing import assert_allclose, assert_array_equal

import stellarnn as snn
from stellarnn.io.columns import Columns
from stellarnn.tables.table_file import TableFile


def make_columns(values_by_name):
    return Columns(Table(values_by_name), TableFile("table.csv"))


def test_find_prefers_error_named_after_flux():
    columns = make_columns({"FLUX_REDUCED": [1], "ERR": [1], "ERR_REDUCED": [1]})
    assert columns.find("error") == "ERR_REDUCED"


def test_find_ambiguous_columns_raises():
    with pytest.raises(ValueError, match="could be the error column"):
        make_columns({"flux": [1], "flux_err": [1], "FluxErr": [1]}).find("error")


def test_read_arrays_parses_text_cells():
    columns = make_columns({"flux": ["(1, 2)", "nan", "[np.float64(3), null]"]})
    assert_array_equal(columns.read_arrays("flux"), [[1, 2], [np.nan, np.nan], [3, np.nan]])


@pytest.mark.parametrize(
    ("values", "message"), [([1j], "must hold real numbers"), ([[1, 2]], "one value per row")]
)
def test_read_numbers_wrong_type_or_shape_raises(values, message):
    with pytest.raises(ValueError, match=message):
        make_columns({"flux": values}).read_numbers("flux")


def test_columns_with_mixin_column_raises():
    with pytest.raises(ValueError, match="column date has the unsupported type Time"):
        make_columns({"flux": [1], "date": Time([50000], format="mjd")})


@pytest.fixture
def nonstandard_file(tmp_path):
    """A table whose spectrum is in the columns x, SCI and s, beside a misleading flux column."""
    columns = {
        "x": RAMP_ANGSTROM * u.AA,
        "flux": 9 * RAMP_FLUX * u.Jy,
        "SCI": RAMP_FLUX * u.Jy,
        "s": RAMP_FLUX / 9,
    }
    Table(columns).write(tmp_path / "a.fits")
    return tmp_path / "a.fits"


def test_read_user_columns_override_standard_names(nonstandard_file):
    star = snn.read(nonstandard_file, columns={"wavelength": "X", "flux": "sci", "error": "s"})
    assert_allclose(star.flux.value[0], RAMP_FLUX)
    assert_allclose(star.error.value[0], RAMP_FLUX / 9)


def test_info_command_shows_user_columns(nonstandard_file, run_cli):
    options = "--column", "wavelength=x", "--column", "flux=SCI"
    status, stdout, _ = run_cli("info", nonstandard_file, *options)
    assert status == 0
    assert {"format: samples", "flux: SCI", "flux unit: Jy"} <= set(stdout.splitlines())


@pytest.mark.parametrize(
    ("columns", "message"),
    [
        ({"wavelength": "x", "error": "sig"}, "no column sig"),
        ({"flx": "SCI"}, "must be one of 'wavelength'"),
    ],
)
def test_read_invalid_user_columns_raises(nonstandard_file, columns, message):
    with pytest.raises(ValueError, match=message):
        snn.read(nonstandard_file, columns=columns)
