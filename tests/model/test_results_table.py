"""The columns of the table that `Model.predict` returns."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import QTable, Table
from support import make_toy_spectra

from stellarnn import diva
from stellarnn.model.results_table import build_class_columns, copy_input_columns
from stellarnn.model.targets import Classes


@pytest.mark.parametrize(("interval", "tolerance"), [(0.95, 0.015), (0.99, 0.01)])
def test_interval_on_real_stars_has_nominal_coverage(gaia_model, apogee_stars, interval, tolerance):
    _, stars = apogee_stars
    table = gaia_model.predict(stars, interval=interval)
    for name in ("teff", "logg", "mh"):
        labels = np.asarray(stars.meta[name])
        low = np.asarray(table[f"{name}_low"])
        high = np.asarray(table[f"{name}_high"])
        coverage = np.mean((low <= labels) & (labels <= high))
        assert coverage == pytest.approx(interval, abs=tolerance)


def test_interval_of_extinction_stays_non_negative(select_dwarfs):
    table = diva.estimate(diva.observe(select_dwarfs(6000), 14), interval=0.99)
    assert 0 <= table["ebv_low"][0] < 1e-3 < table["ebv_high"][0]


def test_results_behave_like_independent_qtable(regressor):
    stars = make_toy_spectra(3, 1)
    stars.meta["ra"] = [1, 2, 3] * u.deg
    stars.meta["masked"] = np.ma.masked_equal([1, 0, 2], 0)
    table = regressor.predict(stars, keep=["ra", "masked"])
    assert repr(table) == repr(QTable(dict(table.columns)))

    table["depth"].name = "line_depth"
    table.sort("ra", reverse=True)
    assert table.colnames[-3] == "line_depth"
    assert table["ra"][0] == 3 * u.deg
    assert stars.meta["ra"][0] == 1


def test_build_class_columns_masks_unusable_rows():
    probabilities = np.array([[0.25, 0.625, 0.125], [np.nan] * 3], np.float32)
    columns = build_class_columns(Classes(("A", "B", "C")), probabilities)
    assert columns["label"].tolist() == ["B", None]
    assert columns["runner_up"].tolist() == ["A", None]
    np.testing.assert_array_equal(columns["probability"], [0.625, np.nan])


def test_copy_input_columns_suffixes_clashing_names():
    meta = Table({"name": ["Vega"], "TEFF": [9600.0], "ra": [279.2], "dec": [38.8]})
    columns = copy_input_columns(meta, keep=["teff", "ra"], result_names=["teff", "flags"])
    assert list(columns) == ["name", "TEFF_input", "ra"]
