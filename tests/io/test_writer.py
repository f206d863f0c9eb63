import astropy.units as u
import numpy as np
import pytest
from file_helpers import make_flat_spectra
from numpy.testing import assert_array_equal

import stellarnn as snn
from stellarnn._utils.limits import MAX_ECSV_LINE_BYTES, MAX_SAMPLES


@pytest.mark.parametrize("suffix", ["fits", "ecsv", "csv", "parquet", "vot"])
def test_write_labels_round_trip_under_same_names(tmp_path, suffix):
    names = ["teff", "teff_a", "log(g)", "A(V)", "A(C)", "Mass (kg)"]
    expected = {name: [index + 0.5, index] for index, name in enumerate(names)}
    expected["type"] = ["(G2 V)", "K0"]
    if suffix != "csv":
        expected["colours"] = np.eye(2, 3)
    make_flat_spectra([1, 2], **expected).write(tmp_path / f"a.{suffix}")
    actual = snn.read(tmp_path / f"a.{suffix}").meta
    for name, values in expected.items():
        assert_array_equal(actual[name], values)
        assert actual[name].unit is None


def test_write_csv_line_break_in_metadata_raises(tmp_path):
    with pytest.raises(ValueError, match="name holds a line break"):
        make_flat_spectra([1], name="a\nb").write(tmp_path / "a.csv")


def test_write_ecsv_longest_samples_fit_line_limit(tmp_path):
    sample_count = 1000
    wavelength = np.linspace(1.1, 2, sample_count) / 3 * 1e-7 * u.m
    flux = np.full(sample_count, -2.2250738585072014e-308) * u.Jy
    snn.Spectra(wavelength, flux, flux).write(tmp_path / "star.ecsv")
    line_length = max(map(len, (tmp_path / "star.ecsv").read_text().splitlines()))
    assert line_length / sample_count * MAX_SAMPLES < MAX_ECSV_LINE_BYTES


def test_write_ecsv_meta_beyond_line_limit_raises(tmp_path, monkeypatch):
    monkeypatch.setattr("stellarnn.io.writer.MAX_ECSV_LINE_BYTES", 1000)
    star = snn.Spectra([400, 500] * u.nm, [1, 1] * u.Jy, meta={"note": "x" * 1000})
    with pytest.raises(ValueError, match=r"meta is too large for ECSV: line \d+ exceeds the limit"):
        star.write(tmp_path / "star.ecsv")
    assert not (tmp_path / "star.ecsv").exists()
