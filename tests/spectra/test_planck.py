"""Tests of Planck's law."""

import numpy as np
import pytest

from stellarnn.spectra.planck import compute_black_body

WIEN_CONSTANT_NM_K = 2.897772e6


def test_black_body_peak_follows_wien_law():
    nm = np.arange(300, 800, 0.1)
    peak_nm = nm[np.argmax(compute_black_body(nm, 5000))]
    assert peak_nm == pytest.approx(WIEN_CONSTANT_NM_K / 5000, abs=0.1)


def test_black_body_far_ultraviolet_without_overflow():
    assert 0 < compute_black_body(1.0, 100.0) < 1e-200
