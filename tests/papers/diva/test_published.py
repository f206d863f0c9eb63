import pytest

from stellarnn.diva.protocol import EBV_STEPS
from stellarnn.papers.diva import published


def test_training_sizes_consistent_with_inferred_ebv_steps():
    expected = [len(EBV_STEPS) * size for size in published.TRAINING_SIZES_WITHOUT_EXTINCTION]
    assert expected == pytest.approx(published.TRAINING_SIZES_WITH_EXTINCTION, rel=0.06)
