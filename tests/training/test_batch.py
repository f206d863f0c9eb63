import numpy as np

from stellarnn.model.inputs import InputArrays
from stellarnn.training.batch import Batch, concatenate_batches


def test_concatenate_batches_missing_errors_become_zero():
    ones = np.ones((1, 2))
    with_errors = Batch(InputArrays(ones, ones), np.array([[1]]))
    without_errors = Batch(InputArrays(ones), np.array([[2]]))
    batch = concatenate_batches([with_errors, without_errors])
    assert batch.rows.errors.tolist() == [[1, 1], [0, 0]]
    assert batch.take(slice(1, None)).labels.tolist() == [[2]]
    assert batch.weight is None
