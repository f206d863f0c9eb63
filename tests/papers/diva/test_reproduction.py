"""Test the output files. tests/cli runs the whole reproduction, which is slow."""

from astropy.table import Table

from stellarnn.papers.diva import reproduction
from stellarnn.report.page import Page


def test_write_results_records_study_settings(monkeypatch, tmp_path, small_study):
    monkeypatch.setattr(reproduction, "build_report", lambda study, results: Page("Test"))
    results = {"errors": Table({"teff": [0.02]})}

    reproduction.write_results(small_study, results, tmp_path, overwrite=False)

    assert {path.name for path in tmp_path.iterdir()} == {"errors.ecsv", "report.html"}
    meta = Table.read(tmp_path / "errors.ecsv").meta
    assert meta == {"spectra": "simulated", "seed": 0, "quick": True}
