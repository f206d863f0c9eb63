import gzip
import subprocess
import sys
from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from support import assert_same_table, read_table

import stellarnn as snn


@pytest.mark.parametrize("suffix", ["fits", "fits.gz", "ecsv", "csv", "parquet", "vot", "tbl"])
def test_predict_writes_every_format(run_cli, xp_spectra, suffix):
    stars = xp_spectra[:3]
    stars.meta["name"] = ["=1+1", "00042+4248", "α Lyr"]
    stars.write("in.fits")
    assert run_cli("predict", "gaia-xp", "in.fits", "-o", f"out.{suffix}") == (0, "", [])
    expected = snn.load("gaia-xp").predict(snn.read("in.fits"))
    assert_same_table(read_table(f"out.{suffix}"), expected)


def test_predict_different_columns_share_one_table(run_cli, tmp_path, xp_spectra):
    xp_spectra[:2].write("a.fits")
    snn.Spectra(xp_spectra.wavelength, xp_spectra.flux[:1], meta={"name": "a long name"}).write(
        "b.fits"
    )
    assert run_cli("predict", "gaia-xp", tmp_path, "-o", "out.fits")[0] == 0
    table = Table.read("out.fits")
    assert table["source_id"].tolist() == [*xp_spectra.meta["source_id"][:2], None]
    assert table["name"][2] == "a long name"


def test_predict_iras_equals_iras_classify(run_cli):
    noise = np.random.default_rng(0).normal(10, 1, (300, len(snn.iras.CHANNELS)))
    snn.Spectra(snn.iras.CHANNELS, noise * u.Jy).write("noise.fits")
    assert run_cli("predict", "iras", "noise.fits", "-o", "predicted.ecsv")[0] == 0
    assert run_cli("iras", "classify", "noise.fits", "-o", "classified.ecsv")[0] == 0
    assert Path("predicted.ecsv").read_text() == Path("classified.ecsv").read_text()
    assert read_table("predicted.ecsv")["flags"].all()


@pytest.mark.parametrize(
    ("name", "message"), [("bomb.fits.gz", "more than"), ("bomb.csv.gz", "exceeds the limit")]
)
def test_predict_gzip_bomb_rejected_in_bounded_memory(name, message):
    Path(name).write_bytes(gzip.compress(bytes(1 << 24)) * 200)
    code = """
import atexit, tracemalloc
import stellarnn.batch.runner, stellarnn.cli
tracemalloc.start()
atexit.register(lambda: print(tracemalloc.get_traced_memory()[1]))
stellarnn.cli.main()
"""
    command = [sys.executable, "-c", code, "predict", "gaia-xp", name]
    process = subprocess.run(command, capture_output=True, text=True, timeout=60)
    assert process.returncode == 2
    assert message in process.stderr
    assert int(process.stdout) < 400 << 20


def test_export_missing_extra_prints_install_command(run_cli, monkeypatch):
    monkeypatch.setattr("stellarnn._utils.optional_dependencies.find_spec", lambda name: None)
    status, _, [error] = run_cli("export", "iras", "-o", "a.onnx")
    assert status == 2
    assert error.endswith("the onnx extra: pip install onnx")


def test_export_optical_fails_with_alternative(run_cli):
    status, _, [error] = run_cli("export", "optical", "-o", "a.onnx")
    assert status == 2
    assert "optical.model(" in error
