import numpy as np
from astropy.table import Table

from stellarnn.report.training import build_training_page


def test_build_training_page_scores_only_labelled_rows(tmp_path):
    results = Table({"depth": [1.0, 2.0, 3.0], "depth_error": [0.5, 0.5, 0.5]})
    labels = {"depth": np.array([1.25, 3.0, np.nan])}
    page = build_training_page("Title", labels, results, is_classifier=False, notes=[])
    page.write(tmp_path / "page.html")
    html = (tmp_path / "page.html").read_text()
    assert ">0.625<" in html  # the mean absolute error
    assert ">50%<" in html  # the coverage
