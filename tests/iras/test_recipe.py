import numpy as np
import pytest
from astropy.table import Table

from stellarnn.iras.instrument import resample_to_channels
from stellarnn.iras.recipe import compute_label_likelihoods, train_classifier


def test_compute_label_likelihoods_prefers_more_exact_labels():
    # The rows have an Atlas class only, a letter too, and an exact class too.
    meta = Table(
        {"lrs_class": [27, 15, 27], "kwok_class": ["", "E", "E"], "volk_class": [-1, -1, 13]}
    )
    likelihoods, weights = compute_label_likelihoods(meta)
    assert likelihoods.argmax(axis=1).tolist() == [6, 12, 13]
    assert likelihoods[1, 3] == 0  # the Atlas suggests class 3, but the letter excludes it
    assert np.count_nonzero(likelihoods[2]) == 1
    assert weights[0] < weights[1] < weights[2]


@pytest.mark.slow
def test_train_classifier_separates_simulated_classes(lrs_spectra, simulated):
    model = train_classifier(resample_to_channels(lrs_spectra), lrs_spectra.meta)
    assert np.mean(model.predict(simulated)["label"] == simulated.meta["label"]) > 0.7
