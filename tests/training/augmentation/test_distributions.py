import numpy as np
import pytest

from stellarnn.training.augmentation import draw_log_uniform


def test_draw_log_uniform_median_at_geometric_mean():
    values = draw_log_uniform(1, 100, 10_000, np.random.default_rng(0))
    assert 1 <= values.min() < values.max() <= 100
    assert np.median(values) == pytest.approx(10, rel=0.1)
