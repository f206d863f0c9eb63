"""Tests of the table that describes each spectrum."""

import pytest
from astropy.table import Table

from stellarnn.spectra.metadata import HeaderMeta, concatenate_meta, find_column, get_display_names


@pytest.mark.parametrize("second", [HeaderMeta(name="b"), Table({"name": ["b"]})])
def test_concatenate_meta_repeats_header_values(second):
    table = concatenate_meta([HeaderMeta(name="a"), second], row_counts=[2, 1])
    assert list(table["name"]) == ["a", "a", "b"]


@pytest.mark.parametrize(
    ("columns", "expected"),
    [
        ({"file": ["a.fits"], "name": ["Vega"]}, "Vega"),
        ({"teff": [5750], "logg": [4.5], "mh": [0]}, "5750 K, log g 4.5, [M/H] 0"),
        ({"file": ["a.fits"]}, "a.fits"),
        ({}, "0"),
    ],
)
def test_get_display_names_uses_best_column(columns, expected):
    assert get_display_names(Table(columns), row_count=1) == [expected]


def test_find_column_prefers_exact_case():
    meta = Table({"TEFF": [1], "teff": [2]})
    assert find_column(meta, "teff") == "teff"
    assert find_column(meta, "Teff") == "TEFF"
    assert find_column(meta, "logg") is None
