"""Auxiliary inputs, and the 2MASS magnitudes that the Gaia model takes as such."""

import astropy.units as u
import numpy as np
import pytest
from astropy.table import Table
from model_helpers import compute_unflagged_failure_rate, replace_arrays
from numpy.testing import assert_allclose
from support import assert_same_table

import stellarnn as snn
from stellarnn.gaia.stars import MAGNITUDE_NAMES, load_labelled_stars
from stellarnn.model.auxiliary_inputs import AuxiliaryInput, get_auxiliary_values

# Each maps the true J, H and K to wrong ones.
MAGNITUDE_CORRUPTIONS = {
    "zero": lambda j, h, k: (j, h, 0),
    "marker": lambda j, h, k: (j, h, -9999),
    "swapped": lambda j, h, k: (k, h, j),
    "brighter": lambda j, h, k: (j - 0.5, h - 0.5, k - 0.5),
    "other star": lambda j, h, k: (j[::-1], h[::-1], k[::-1]),
}


def test_get_auxiliary_values_converts_units_and_fills_missing_columns():
    inputs = [AuxiliaryInput("parallax", "mas"), AuxiliaryInput("k_mag", "mag")]
    meta = Table({"parallax": [0.001, 0.02] * u.arcsec})
    assert_allclose(get_auxiliary_values(inputs, meta, 2), [[1, np.nan], [20, np.nan]])


def test_get_values_incompatible_unit_raises():
    with pytest.raises(ValueError, match="parallax must be in mas, not in pc"):
        AuxiliaryInput("parallax", "mas").get_values(Table({"parallax": [1, 2] * u.pc}), 2)


def test_predict_uses_magnitudes_only_as_colours(gaia_model):
    stars = snn.Spectra.from_gaia(snn.gaia_coefficient_examples())
    table = gaia_model.predict(stars)

    fainter = replace_arrays(stars, flux=stars.flux / 100, error=stars.error / 100)
    fainter.meta = stars.meta.copy()
    for name in MAGNITUDE_NAMES:
        fainter.meta[name] += 5
    assert_same_table(gaia_model.predict(fainter), table, rtol=1e-3)

    without_magnitudes = snn.Spectra(stars.wavelength, stars.flux, stars.error)
    assert (gaia_model.predict(without_magnitudes)["teff"] != table["teff"]).all()


@pytest.mark.parametrize("corruption", MAGNITUDE_CORRUPTIONS)
def test_predict_wrong_magnitudes_flagged_or_harmless(gaia_model, data_directory, corruption):
    stars = load_labelled_stars(data_directory / "gaia").test[:1000]
    clean = gaia_model.predict_arrays(stars)
    assert np.mean(clean.flags > 0) < 0.02

    true_magnitudes = [stars.meta[name].copy() for name in MAGNITUDE_NAMES]
    wrong_magnitudes = MAGNITUDE_CORRUPTIONS[corruption](*true_magnitudes)
    for name, magnitudes in zip(MAGNITUDE_NAMES, wrong_magnitudes, strict=True):
        stars.meta[name] = magnitudes
    assert compute_unflagged_failure_rate(gaia_model.predict_arrays(stars), clean.values) < 0.01
