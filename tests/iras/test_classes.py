import numpy as np
from astropy.table import MaskedColumn, Table

from stellarnn import iras
from stellarnn.iras.classes import compute_agreement, get_label_column


def test_class_count_matches_paper():
    assert len(iras.CLASSES) == 17


def test_compute_agreement_skips_unlabelled_spectra():
    counts = compute_agreement(
        predicted=np.array([6, 3, 6]),
        letters=np.array(["U", "E", "e"]),
        exact_labels=np.array([-1, -1, 13]),
    )
    assert counts == {"letters": (1, 2), "E": (1, 2), "classes": (0, 1)}


def test_get_label_column_fills_missing_values():
    meta = Table({"label": MaskedColumn([3, 4, np.nan], mask=[False, True, False])})
    assert get_label_column(meta, "label", -1).tolist() == [3, -1, -1]
    assert get_label_column(meta, "kwok_class", "").tolist() == ["", "", ""]
