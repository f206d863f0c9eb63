"""Tests of tables with one sample per row."""

import astropy.units as u
import pytest
from astropy.table import Table
from support import BAD_INDICES, assert_power_law

import stellarnn as snn


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("scaled-null.fits", {"masked": BAD_INDICES, "error": None}),
        ("error-minus-one.csv", {"masked": BAD_INDICES}),
        ("zero-filled.csv", {"masked": BAD_INDICES}),
        ("table-staterr.fits", {}),
        ("quoted-line-break.csv", {"error": None}),
    ],
)
def test_read_sample_file(faults_directory, name, expected):
    assert_power_law(snn.read(faults_directory / name), **expected)


def test_read_ipac_header_with_unescaped_comment(tmp_path):
    path = tmp_path / "a.tbl"
    Table({"wavelength": [8, 9] * u.um, "flux": [1, 2] * u.Jy}).write(path, format="ipac")
    path.write_text("\\ CASSIS\nplease cite\n\\OBJECT = 'PG'\n" + path.read_text())
    assert snn.read(path).meta["name"][0] == "PG"


@pytest.mark.parametrize(
    ("pattern", "flux_unit", "index", "expected_sample"),
    [
        ("EUCLID*", "FLAM", 3, (1194.02, 0.5719095, 0.25054815)),
        ("JWST*", "FLAM", 0, (794.14, 4.501179e-15, 3.911075e-15)),
        ("spex-prism*", None, 1, (651.447, 0.104469, 0.0577823)),
        ("calib_prism*", None, 200, (3251.5106, 1516.5175, 4.8335007)),
    ],
)
def test_read_infrared_pipeline_table_has_stated_values(
    data_directory, pattern, flux_unit, index, expected_sample
):
    [path] = data_directory.glob(f"nir/native/{pattern}")
    star = snn.read(path, wavelength_unit="um" if flux_unit else None, flux_unit=flux_unit)
    assert len(star) == 1
    assert not star.mask[0, index]
    sample = star.grid.nm[index], star.flux.value[0, index], star.error.value[0, index]
    assert sample == pytest.approx(expected_sample, rel=1e-6, abs=0)


def test_read_labelled_total_row_raises(tmp_path):
    path = tmp_path / "star.csv"
    path.write_text("bin,wave_nm,flux_ujy\n1,400,1\n2,500,1\nTotal,900,2\n")
    with pytest.raises(ValueError, match="line 4: the row is a total"):
        snn.read(path)


@pytest.mark.parametrize("row_format", ["{}\t0.1\t2\t\n", "{}\t\t0.1\t2\n"])
def test_read_commented_header_applies_despite_empty_column(tmp_path, row_format):
    path = tmp_path / "star.txt"
    path.write_text("# wave_nm err flux_jy\n" + "".join(map(row_format.format, (400, 500))))
    star = snn.read(path)
    assert star.flux.value.tolist() == [[2, 2]]
    assert star.error.value.tolist() == [[0.1, 0.1]]
