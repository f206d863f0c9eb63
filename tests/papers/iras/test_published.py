from numpy.testing import assert_array_equal

from stellarnn.iras.classes import PUBLISHED_CLASS_COUNTS
from stellarnn.papers.iras.published import CONFUSION_MATRIX


def test_confusion_matrix_totals_match_paper():
    assert CONFUSION_MATRIX.sum() == 2000
    assert CONFUSION_MATRIX.trace() == 1618
    assert_array_equal(CONFUSION_MATRIX.sum(axis=1), PUBLISHED_CLASS_COUNTS)
