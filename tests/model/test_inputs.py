"""The kinds of input that a model accepts."""

import astropy.units as u
import numpy as np
import pytest
from model_helpers import FLUX_KINDS, relabel_flux
from numpy.polynomial import Polynomial
from numpy.testing import assert_array_equal
from support import ARRAY_LAYOUTS, assert_same_table, compute_flagged_fraction, make_toy_spectra

import stellarnn as snn
from stellarnn import diva
from stellarnn.model.inputs import Block, InputArrays, get_block_slices


def test_append_context_pads_errors_and_mask():
    rows = InputArrays(np.ones((1, 2), np.float32), np.full((1, 2), 0.5), np.ones((1, 2), bool))
    values, errors, mask = rows.append_context(np.array([[7.0]]))
    assert values.dtype == np.float32
    assert_array_equal(values, [[1, 1, 7]])
    assert_array_equal(errors, [[0.5, 0.5, 0]])
    assert_array_equal(mask, [[True, True, False]])


def test_get_block_slices_returns_adjacent_columns():
    blocks = [Block("flux", 5), Block("bands", 2)]
    assert get_block_slices(blocks) == {"flux": slice(0, 5), "bands": slice(5, 7)}


@pytest.mark.parametrize("layout", [name for name in ARRAY_LAYOUTS if "masked" not in name])
def test_predict_invariant_to_array_layout(gaia_model, xp_spectra, layout):
    flux = np.round(1e5 * xp_spectra.flux.value / xp_spectra.flux.value.max(axis=1, keepdims=True))
    contiguous = snn.Spectra(xp_spectra.wavelength, flux << xp_spectra.flux.unit)
    converted = snn.Spectra(
        xp_spectra.wavelength, ARRAY_LAYOUTS[layout](flux) << xp_spectra.flux.unit
    )
    assert_same_table(gaia_model.predict(converted), gaia_model.predict(contiguous))


def test_predict_wrong_input_kind_raises(gaia_model, xp_spectra, library):
    with pytest.raises(TypeError, match="takes Spectra"):
        gaia_model.predict(xp_spectra.flux)
    with pytest.raises(TypeError, match=r"diva\.estimate"):
        gaia_model.predict(diva.observe(library[:1]))


@pytest.mark.parametrize("unit", [u.one, u.ct], ids=str)
def test_predict_accepts_only_trained_flux_kind(gaia_model, xp_spectra, tmp_path, unit):
    flux_kind = FLUX_KINDS[unit]
    path = tmp_path / "model.fits"
    snn.train(relabel_flux(make_toy_spectra(400), unit), "depth", members=1).save(path)
    model = snn.load(path)
    assert model.flux_kind == flux_kind

    calibrated = make_toy_spectra(100, 1)
    table = model.predict(relabel_flux(calibrated, unit))
    assert np.std(table["depth"] - calibrated.meta["depth"]) < 0.02
    with pytest.raises(ValueError, match=f"trained on {flux_kind}, but .* calibrated flux"):
        model.predict(calibrated)
    with pytest.raises(ValueError, match=f"trained on calibrated flux, but .* {flux_kind}"):
        gaia_model.predict(relabel_flux(xp_spectra, unit))
    with pytest.raises(ValueError, match="needs calibrated flux"):
        relabel_flux(xp_spectra, unit).magnitude()


def test_predict_any_continuum_accepts_every_flux_kind(apogee_stars, tmp_path):
    training_stars, test_stars = apogee_stars
    path = tmp_path / "model.fits"
    snn.train(training_stars[:3000], "teff", members=1, epochs=40, ignore_continuum=True).save(path)
    model = snn.load(path)

    stars = test_stars[:600]
    nm = stars.grid.nm
    log_fluxes = np.log(abs(stars.flux.value))
    log_continua = np.array([Polynomial.fit(nm, log_flux, 4)(nm) for log_flux in log_fluxes])
    normalised = relabel_flux(stars, u.one, factor=np.exp(-log_continua))
    response = np.exp(-(((nm - 620) / 260) ** 2))
    counts = relabel_flux(stars, u.ct, factor=response)

    for spectra in (stars, normalised, counts):
        table = model.predict(spectra)
        residuals = abs(table["teff"].value - np.asarray(stars.meta["teff"]))
        assert np.nanmedian(residuals) < 90
        assert 0.58 < np.mean(residuals < table["teff_error"].value) < 0.78
        assert compute_flagged_fraction(table) < 0.05
