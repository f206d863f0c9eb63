import numpy as np

from stellarnn.model.inputs import InputArrays
from stellarnn.training.augmentation import add_spikes, select_noticeable_rows


def test_add_spikes_changes_one_sample_per_row_of_copy():
    values = np.ones((2, 3))
    spiked = add_spikes(values, columns=np.array([2, 0]), factors=np.array([5, 7]))
    assert spiked.tolist() == [[1, 1, 5], [7, 1, 1]]
    assert (values == 1).all()


def test_select_noticeable_rows_drops_small_changes_and_unknown_errors():
    original = InputArrays(np.ones((3, 1)), np.array([[0.1], [0.1], [0]]))
    noticeable = select_noticeable_rows(original, np.array([[1.1], [2], [3]]))
    assert noticeable.values.tolist() == [[2]]
