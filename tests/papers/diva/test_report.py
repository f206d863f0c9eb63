"""Test one section of the report. tests/cli builds the whole report, which is slow."""

import numpy as np
from astropy.table import Table

from stellarnn.papers.diva import report
from stellarnn.report.page import Page


def test_snr_table_shows_dash_for_missing_model(tmp_path):
    rows = [
        (teff, np.nan if teff == 3000 else 50.4, published_snr)
        for teff, published_snrs in report.published.SIGNAL_TO_NOISE.items()
        for published_snr in published_snrs
    ]
    page = Page("Test")
    report._add_snr_table(page, Table(rows=rows, names=("teff", "snr", "paper")))
    page.write(tmp_path / "report.html")

    html = (tmp_path / "report.html").read_text()
    assert "- (122)" in html
    assert "50 (91)" in html
