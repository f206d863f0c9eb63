"""Helpers for the tests of `stellarnn.diva` and `stellarnn.papers.diva`."""

import numpy as np

import stellarnn as snn
from stellarnn import diva
from stellarnn.diva.protocol import TEFF_RANGES
from stellarnn.papers.diva.study import RunResult


def observe_counts(spectra, **options):
    """Return the noiseless DISPI of `spectra`, followed by their UV bands."""
    observations = diva.observe(spectra, noise=False, **options)
    return np.hstack([observations.dispi, observations.uv])


def select_samples(spectra, samples):
    """Return `spectra` with only the wavelength `samples`, an index array or a mask."""
    return snn.Spectra(spectra.wavelength[samples], spectra.flux[:, samples])


def repeat_star(star, copy_count):
    return star[np.zeros(copy_count, int)]


def make_run_result(error):
    """Return a result with one star in each Teff range, and `error` in each scored parameter."""
    true = np.array([[np.log10(low + 500), 4.5, 0, 0.2] for low, _ in TEFF_RANGES.values()])
    return RunResult(predicted=true + error * np.array([1 / np.log(10), 1, 1, 1]), true=true)
