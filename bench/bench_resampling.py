"""Flux-conserving resampling, against SciPy's sparse product, SpectRes and specutils."""

import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from spectres import spectres
from specutils.manipulation import FluxConservingResampler

import stellarnn as snn

NEW_STEP_NM = 2.0
NEW_WAVELENGTH = np.arange(336, 1021, NEW_STEP_NM) * u.nm


def compute_bin_edges(centres):
    first_edge = 1.5 * centres[0] - centres[1] / 2
    last_edge = 1.5 * centres[-1] - centres[-2] / 2
    return np.r_[first_edge, (centres[1:] + centres[:-1]) / 2, last_edge]


def build_resampling_matrix(old_nm, dtype):
    old_edges = compute_bin_edges(old_nm)
    new_edges = compute_bin_edges(NEW_WAVELENGTH.value)[:, None]
    overlap = np.minimum(new_edges[1:], old_edges[1:]) - np.maximum(new_edges[:-1], old_edges[:-1])
    return sparse.csr_array((overlap.clip(0) / NEW_STEP_NM).astype(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
def test_against_sparse_product(compare_speed, dtype):
    stars = snn.Spectra(snn.library().wavelength, snn.library().flux.astype(dtype))
    matrix = build_resampling_matrix(stars.grid.nm, dtype)
    flux = stars.flux.value

    def run_scipy():
        return (matrix @ flux.T).T

    assert_allclose(stars.resample(NEW_WAVELENGTH).flux.value, run_scipy(), rtol=1e-5)
    workload = f"Resample {len(stars):,} spectra, {dtype.__name__}"
    compare_speed(workload, lambda: stars.resample(NEW_WAVELENGTH), {"SciPy": run_scipy})


def test_against_spectres_and_specutils(compare_speed):
    models = snn.library()[::90]
    # specutils resamples many spectra at once only if they have errors.
    stars = snn.Spectra(models.wavelength, models.flux, models.flux / 100)
    arrays = (stars.grid.nm, stars.flux.value, stars.error.value)
    spectrum = stars.to_specutils()
    resampler = FluxConservingResampler()
    baselines = {
        "SpectRes": lambda: spectres(NEW_WAVELENGTH.value, *arrays)[0],
        "specutils": lambda: resampler(spectrum, NEW_WAVELENGTH).flux.value,
    }
    for run_baseline in baselines.values():
        assert_allclose(stars.resample(NEW_WAVELENGTH).flux.value, run_baseline(), rtol=1e-4)
    workload = f"Resample {len(stars)} spectra with errors"
    compare_speed(workload, lambda: stars.resample(NEW_WAVELENGTH), baselines, rounds=3)
