import numpy as np
import pytest

from stellarnn import diva


def get_rows_by_method(table, v_mag):
    return {row["method"]: row for row in table if row["v_mag"] == v_mag}


def test_forecast_improves_on_prior_only_for_detectable_stars(library):
    teff = library.meta["teff"].value
    f_stars = library[(teff >= 6000) & (teff < 7000) & (np.abs(library.meta["mh"].value) < 0.6)]

    table = diva.forecast("euclid", v_mags=[16, 35], library=f_stars)

    bright = get_rows_by_method(table, v_mag=16)
    assert bright["instrument"]["logg"] < 0.7 * bright["prior"]["logg"]
    undetectable = get_rows_by_method(table, v_mag=35)
    for method in ("instrument", "bayes"):
        for parameter in ("teff", "logg", "ebv"):
            assert undetectable[method][parameter] > 0.93 * undetectable["prior"][parameter]
    assert "pessimistic" in table.meta["notes"]


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"instrument": ["prism", "prism"]}, "different names"),
        ({"v_mags": []}, "at least one magnitude"),
    ],
)
def test_forecast_invalid_argument_raises(arguments, message):
    with pytest.raises(ValueError, match=message):
        diva.forecast(**arguments)
