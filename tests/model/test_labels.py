"""The checks of label columns."""

import numpy as np
import pytest

from stellarnn.model.labels import get_text_values, reject_missing_markers

TEMPERATURES = np.linspace(4000, 7000, 100)


def test_get_text_values_strips_and_fills_masked_cells():
    column = np.ma.array([" G2V ", "K0"], mask=[False, True])
    assert get_text_values(column).tolist() == ["G2V", ""]


@pytest.mark.parametrize("marker", [-9999, 99999, 0, -1])
def test_reject_missing_markers_distant_marker_raises(marker):
    with pytest.raises(ValueError, match=f"teff holds {marker}, far from all"):
        reject_missing_markers("teff", np.r_[TEMPERATURES, marker])


@pytest.mark.parametrize(
    "values",
    [TEMPERATURES, np.repeat([-1, -0.1, 0, 0.1], 25), np.full(3, np.nan)],
    ids=["continuous", "grid", "all missing"],
)
def test_reject_missing_markers_accepts_real_labels(values):
    reject_missing_markers("label", values)
