import numpy as np
import pytest

from stellarnn.model.inputs import InputArrays
from stellarnn.training.augmentation import add_noise_to_half


def test_add_noise_to_half_errors_match_added_noise():
    rows = add_noise_to_half(InputArrays(np.ones((400, 50), np.float32)), np.random.default_rng(0))
    is_noisy = rows.errors.any(axis=1)
    assert is_noisy.mean() == pytest.approx(0.5, abs=0.1)
    assert (rows.values[~is_noisy] == 1).all()
    assert np.std((rows.values[is_noisy] - 1) / rows.errors[is_noisy]) == pytest.approx(1, abs=0.05)
