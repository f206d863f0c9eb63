from dataclasses import replace

import numpy as np
from numpy.testing import assert_allclose

from stellarnn import diva
from stellarnn.diva.features import compute_features


def test_compute_features_invariant_to_magnitude(select_dwarfs):
    bright, faint = compute_features(diva.observe(select_dwarfs(6000, 6000), [8, 14], noise=False))
    assert bright.shape == (54,)
    assert_allclose(bright[:51].sum(), 1)
    assert_allclose(faint, bright, rtol=1e-5)


def test_compute_features_negative_sum_preserves_signs(select_dwarfs):
    observations = diva.observe(select_dwarfs(6000), uv=False)
    negated = replace(observations, dispi=-observations.dispi)
    assert (np.sign(compute_features(negated)) == np.sign(negated.dispi)).all()
