import numpy as np
import pytest

from stellarnn.papers.diva.ratios import summarize_ratios


def test_summarize_ratios_skips_unscored_cells():
    errors = np.array([[2, 1, np.nan], [8, 1, np.nan]])
    baseline_errors = np.array([[1, 2, np.nan], [1, 0, np.nan]])
    expected = [4, 0.5, np.nan, 2]
    assert summarize_ratios(errors, baseline_errors) == pytest.approx(expected, nan_ok=True)
