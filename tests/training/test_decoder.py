"""Fitting the decoder."""

import numpy as np
from support import make_toy_spectra

from stellarnn.training.decoder import fit_decoder


def test_fit_decoder_reproduces_training_flux():
    stars = make_toy_spectra(100, noise=0)
    labels = np.column_stack([stars.meta["slope"].value, stars.meta["depth"]])
    labels[0] = np.nan  # an unusable star, which the fit must skip
    flux = stars.flux.value / stars.flux.value.mean(axis=1, keepdims=True)
    decoder = fit_decoder(labels, flux, stars.grid.nm, seed=0)
    assert np.median(abs(decoder.predict_flux(labels[1:]) / flux[1:] - 1)) < 0.01
