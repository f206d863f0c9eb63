import numpy as np
from support import make_toy_spectra
from training_helpers import UNSEEN_STARS

import stellarnn as snn


def test_label_support_systematically_missing_label_not_estimated():
    stars = make_toy_spectra(600)
    stars.meta["depth"][stars.meta["slope"].value > 0.3] = np.nan
    results = snn.train(stars, ["slope", "depth"], members=1, epochs=15).predict(UNSEEN_STARS)
    slope = UNSEEN_STARS.meta["slope"].value
    assert np.isnan(results["depth"][slope > 0.6]).mean() > 0.95
    assert np.isnan(results["depth"][slope < 0]).mean() < 0.05
