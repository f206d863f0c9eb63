from pathlib import Path

from batch_helpers import record_calls
from support import assert_same_table, read_table

import stellarnn as snn
from stellarnn.batch import inputs
from stellarnn.optical import predictor


def test_predict_optical_equals_optical_estimate(run_cli, monkeypatch):
    snn.optical_examples().write("night.fits")
    Path("short.csv").write_text("wave (nm),flux\n500,1\n501,2\n502,1\n")
    expected = snn.optical.estimate(snn.read("night.fits"))

    reads = record_calls(monkeypatch, inputs, "read_file")
    predictions = record_calls(monkeypatch, predictor, "predict_groups")
    options = "-o", "predicted.ecsv", "--report", "page.html"
    status, _, [error] = run_cli("predict", "optical", "night.fits", "short.csv", *options)
    assert status == 1
    assert "short.csv" in error
    assert (len(reads), len(predictions)) == (2, 1)
    assert_same_table(read_table("predicted.ecsv"), expected)
    assert "spectral type" in Path("page.html").read_text()

    assert run_cli("optical", "estimate", "night.fits", "-o", "estimated.ecsv")[0] == 0
    assert Path("estimated.ecsv").read_text() == Path("predicted.ecsv").read_text()


def test_evaluate_optical_scores_each_target(run_cli):
    snn.optical_examples().write("night.fits")
    assert run_cli("evaluate", "optical", "night.fits", "-o", "scores.ecsv")[0] == 0
    assert list(read_table("scores.ecsv")["target"]) == ["teff", "logg", "mh"]
