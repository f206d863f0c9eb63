from pathlib import Path

import numpy as np
import pytest
from batch_helpers import CATALOGUE_ROW_COUNT, make_inputs, record_calls
from numpy.testing import assert_allclose
from support import assert_same_table, read_table

import stellarnn as snn
from stellarnn.batch import inputs as inputs_module
from stellarnn.batch.job import Job
from stellarnn.batch.problems import NoUsableInputError
from stellarnn.batch.runner import BatchRunner


@pytest.mark.parametrize("suffix", ["fits", "csv", "ecsv", "parquet", "vot"])
def test_predict_catalogue_keeps_order(run_cli, catalogue, catalogue_teff, suffix):
    status, _, _ = run_cli("predict", "gaia-xp", catalogue, "-o", f"out.{suffix}")
    table = read_table(f"out.{suffix}")
    assert status == 0
    assert list(table["source_id"]) == list(range(CATALOGUE_ROW_COUNT))
    assert_allclose(np.asarray(table["teff"]), catalogue_teff, rtol=1e-5)


@pytest.mark.parametrize(
    "command", [("predict", "gaia-xp"), ("predict", "iras"), ("iras", "classify")]
)
def test_report_reads_and_predicts_once(run_cli, monkeypatch, xp_spectra, command):
    spectra = xp_spectra[:2] if "gaia-xp" in command else snn.iras.simulate(2)
    spectra.write("a.fits")
    assert run_cli(*command, "a.fits", "-o", "plain.ecsv")[0] == 0

    reads = record_calls(monkeypatch, inputs_module, "read_chunk")
    kernel_calls = record_calls(monkeypatch, snn.Model, "predict_rows")
    assert run_cli(*command, "a.fits", "-o", "reported.ecsv", "--report", "page.html")[0] == 0

    assert len(reads) == 1
    assert [len(rows.values) for _, rows, *_ in kernel_calls] == [2]
    assert "2 spectra" in Path("page.html").read_text()
    assert Path("reported.ecsv").read_text() == Path("plain.ecsv").read_text()


def test_evaluate_equals_model_evaluate(xp_spectra):
    xp_spectra.write("a.fits")
    model = snn.load("gaia-xp")
    inputs, _ = make_inputs("a.fits")
    assert_same_table(BatchRunner(Job(model), inputs).evaluate(), model.evaluate(xp_spectra))


def test_iter_tables_no_usable_file_raises():
    inputs, problems = make_inputs("missing.fits")
    with pytest.raises(NoUsableInputError):
        list(BatchRunner(Job(snn.load("gaia-xp")), inputs).iter_tables())
    assert [problem.path for problem in problems] == ["missing.fits"]
