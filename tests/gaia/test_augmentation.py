import numpy as np
from numpy.testing import assert_allclose

from stellarnn.gaia.augmentation import vary_reddening
from stellarnn.gaia.examples import A_K_INDEX, MODEL_INPUT, TARGETS
from stellarnn.model.inputs import InputArrays
from stellarnn.training.batch import Batch


def test_vary_reddening_changes_flux_magnitude_and_label_consistently():
    ones = np.ones((20, MODEL_INPUT.column_count), np.float32)
    labels = np.full((20, len(TARGETS)), 0.1)
    varied = vary_reddening(Batch(InputArrays(ones, ones), labels, np.ones_like(labels)), 0)
    a_k_change = varied.labels[:, A_K_INDEX] - 0.1
    assert a_k_change.any()
    assert_allclose(varied.rows.values[:, -1] - 1, a_k_change, atol=1e-6)
    assert (np.sign(varied.rows.values[:, 0] - 1) == -np.sign(a_k_change)).all()
