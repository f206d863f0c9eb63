"""Small models and modified spectra for the tests of `stellarnn.model`."""

from functools import cache
from pathlib import Path

import astropy.units as u
import numpy as np
from support import make_toy_spectra

import stellarnn as snn

FIXTURE_DIRECTORY = Path(__file__).parent / "fixtures"
FORMAT_1_REGRESSOR_PATH = FIXTURE_DIRECTORY / "format-1/regressor.fits"
FLUX_KINDS = {u.one: "normalised flux", u.ct: "counts", u.adu / u.s: "counts"}


@cache
def train_toy_regressor():
    """Return a model of the slope and the line depth of toy spectra, trained once per process."""
    return snn.train(make_toy_spectra(1000), ["slope", "depth"], members=2, description="Toys")


@cache
def train_toy_classifier():
    """Return a classifier of toy spectra as red or blue, trained once per process."""
    return snn.train(make_toy_spectra(300), "kind", members=1, epochs=30)


def replace_arrays(spectra, *, wavelength=None, flux=None, error=None, mask=None):
    """Return `spectra` with the given arrays replaced, the same `meta`, and only `mask` masked."""
    return snn.Spectra(
        spectra.wavelength if wavelength is None else wavelength,
        spectra.flux if flux is None else flux,
        spectra.error if error is None else error,
        mask,
        spectra.meta,
    )


def relabel_flux(spectra, unit, factor=1):
    """Return `spectra` with the numbers of the flux and errors times `factor`, labelled `unit`."""
    flux = spectra.flux.value * factor * unit
    error = spectra.error.value * factor * unit
    return replace_arrays(spectra, flux=flux, error=error)


def compute_unflagged_failure_rate(predictions, true_values):
    """Return the fraction of stars that have no flag, but an estimate that is off by over 3σ."""
    is_wrong = abs(predictions.values - true_values) > 3 * predictions.errors
    return np.mean(is_wrong.any(axis=1) & (predictions.flags == 0))
