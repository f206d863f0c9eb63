"""Tests of tables with one column per wavelength."""

import pytest
from file_helpers import read_text


def test_read_wide_table(tmp_path):
    stars = read_text(tmp_path, "name,400,500,teff\na,1,2,5000\nb,3,4,6000\n")
    assert stars.wavelength.value.tolist() == [400, 500]
    assert stars.flux.value.tolist() == [[1, 2], [3, 4]]
    assert list(stars.meta.iterrows("name", "teff")) == [("a", 5000), ("b", 6000)]


@pytest.mark.parametrize("label", ["Total", ""])
def test_read_total_row_raises(tmp_path, label):
    with pytest.raises(ValueError, match="line 4: the row is a total"):
        read_text(tmp_path, f"name,400,500\na,1,2\nb,3,4\n{label},4,6\n")


def test_read_corrupted_wavelength_raises(tmp_path):
    with pytest.raises(ValueError, match="column 4 is among the flux columns"):
        read_text(tmp_path, "name,400,500,#REF!\na,1,2,3\n")
