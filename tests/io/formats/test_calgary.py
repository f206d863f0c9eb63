"""Tests of the Calgary database's IRAS LRS files."""

import astropy.units as u
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn import iras

MICRONS = iras.CHANNELS.value
FLUX = MICRONS * 1e-12
FIRST_BAND_LENGTH = 44


@pytest.mark.parametrize(("extra_columns", "unit"), [("", "W / m2"), (" 0 70", "W / (m2 um)")])
def test_read_calgary_requires_all_rows(tmp_path, extra_columns, unit):
    path = tmp_path / "a.dat"
    rows = [
        f"   {wavelength:.5E}   {flux:.5E}{extra_columns}"
        for wavelength, flux in zip(MICRONS, FLUX, strict=True)
    ]
    rows.insert(FIRST_BAND_LENGTH, "-" * 19)
    lines = ["IRAS Source: 00042+4248  = IRC+40004", *rows]
    path.write_text("\n".join(lines))
    star = snn.read(path)
    assert_allclose(star.flux[0], FLUX * u.Unit(unit))
    assert star.meta["name"][0] == "00042+4248"

    path.write_text("\n".join(lines[:-1]))
    with pytest.raises(ValueError, match="93 rows"):
        snn.read(path)
