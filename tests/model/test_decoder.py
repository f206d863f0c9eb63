"""`Decoder`."""

from dataclasses import replace

import numpy as np
import pytest


def test_predict_flux_nan_only_without_any_estimate(gaia_model, xp_spectra):
    estimates = gaia_model.predict_outputs(xp_spectra[:3]).values
    estimates[1, 2] = np.nan
    estimates[2] = np.nan
    flux = gaia_model.decoder.predict_flux(estimates)
    assert flux.shape == (3, len(xp_spectra.wavelength))
    assert np.isfinite(flux[:2]).all()
    assert np.isnan(flux[2]).all()


def test_validate_wrong_shape_raises(gaia_model):
    decoder = replace(gaia_model.decoder, mean=gaia_model.decoder.mean[1:])
    with pytest.raises(ValueError, match=r"decoder.mean must have the shape \(343,\), got \(342"):
        decoder.validate(gaia_model.output_count, 343)
