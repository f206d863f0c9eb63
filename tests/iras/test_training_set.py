import numpy as np

from stellarnn.iras.training_set import blend_within_classes
from stellarnn.model.inputs import InputArrays


def test_blend_within_classes_never_mixes_classes():
    labels = np.repeat([0, 1], 10)
    flux = np.r_[0:10, 100:110].astype(float)[:, None]
    blended = blend_within_classes(labels, InputArrays(flux), np.random.default_rng(0)).values
    assert (blended != flux).any()
    assert blended[labels == 0].max() < 10
    assert blended[labels == 1].min() >= 100
