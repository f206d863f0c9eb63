import numpy as np

from stellarnn import Flag
from stellarnn.optical.group_prediction import _flag_incomplete_rows


def test_flag_incomplete_rows_widens_errors_only_for_large_gaps():
    errors = np.ones((4, 3), np.float32)
    flags = np.zeros(4, np.int32)
    _flag_incomplete_rows(np.array([0.03, 0.1, 0.5, 0.9]), errors, flags)
    assert flags.tolist() == [0, Flag.INCOMPLETE, Flag.INCOMPLETE, Flag.INCOMPLETE]
    assert 1 == errors[0, 0] < errors[1, 0] < errors[2, 0] == errors[3, 0]
