import numpy as np
from support import make_toy_spectra
from training_helpers import QUICK_OPTIONS, compute_residuals

import stellarnn as snn


def test_calibration_overstated_label_errors_keeps_stated_errors():
    stars = make_toy_spectra(600)
    stars.meta["depth_error"] = 0.05
    residuals, errors = compute_residuals(snn.train(stars, "depth", **QUICK_OPTIONS), "depth")
    assert np.median(errors) > 0.5 * np.median(residuals)
