"""Helpers for the tests of the training pipeline."""

import numpy as np
from support import make_toy_spectra

from stellarnn.model.inputs import InputArrays
from stellarnn.training.augmentation import normalize_level

QUICK_OPTIONS = {"members": 2, "epochs": 30}
UNSEEN_STARS = make_toy_spectra(2000, seed=1)


def compute_residuals(model, name, stars=UNSEEN_STARS):
    """Return the absolute residuals of the target `name` for `stars`, and its stated errors."""
    results = model.predict(stars)
    residuals = np.abs(results[name].value - stars.meta[name].value)
    return residuals, results[f"{name}_error"].value


def make_toy_rows(count, seed=0):
    """Return `count` toy spectra of 40 samples as model input with errors, at a level of 1."""
    stars = make_toy_spectra(count, seed)
    return normalize_level(InputArrays(stars.flux.value, stars.error.value))
