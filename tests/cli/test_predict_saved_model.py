"""The commands ``predict``, ``evaluate`` and ``info`` with a user's model file."""

import re
from pathlib import Path

import pytest
from astropy.io import fits
from astropy.table import Table
from model_helpers import train_toy_regressor
from support import make_toy_spectra

PREDICT_COMMAND = ("predict", "toys.fits", "stars.fits", "--interval", 0.95)


@pytest.fixture(autouse=True)
def write_input_files(use_temporary_directory):
    train_toy_regressor().save("toys.fits")
    make_toy_spectra(3, 1).write("stars.fits")


def test_predict_writes_intervals_provenance_and_report(run_cli):
    assert run_cli(*PREDICT_COMMAND, "-o", "results.fits", "--report", "report.html") == (0, "", [])
    assert {"depth_low", "depth_high"} < set(Table.read("results.fits").colnames)
    assert Path("report.html").read_text().count("<img") == 3

    header = fits.getheader("results.fits", 1)
    assert header["MODEL"] == "toys"
    assert header["SHA256"] == train_toy_regressor().checksum
    _, version_output, _ = run_cli("--version")
    assert version_output == f"stellarnn {header['VERSION']}\n"


def test_predict_without_output_file_prints_intervals(run_cli):
    _, output, _ = run_cli(*PREDICT_COMMAND)
    assert "depth_low" in output


def test_evaluate_prints_target_error(run_cli):
    _, output, _ = run_cli("evaluate", "toys.fits", "stars.fits")
    assert re.search(r"depth +0\.0\d+ ", output)


def test_info_prints_model_summary(run_cli):
    _, output, _ = run_cli("info", "toys.fits")
    for text in ("Toys", "400-800 nm", "trained on: ", "coverage"):
        assert text in output
    _, output, _ = run_cli("info", "diva-field")
    assert "observations" in output
