"""Reddening and rendering, against a matrix product in NumPy and JAX.

The kernel drops negligible terms, so the baselines may too: they use either the full response
matrix, or a low-rank factorisation that is as accurate as the kernel.
"""

import math
from typing import NamedTuple

import jax
import numpy as np
import pytest
from roofline import build_single_core_roofline

import stellarnn as snn
from stellarnn import diva
from stellarnn.diva.instrument.extraction import build_extraction
from stellarnn.diva.instrument.optics import build_optics
from stellarnn.diva.simulate.outputs import build_dispi_outputs
from stellarnn.diva.simulate.renderer import Renderer
from stellarnn.spectra.photometry import compute_band_weights
from stellarnn.spectra.reddening import compute_extinction_per_ebv

INSTRUMENT = diva.Instrument()
OPTICS = build_optics(INSTRUMENT)
V_MAG = 12
MAX_ROWS_FOR_SVD = 5000


class DenseProblem(NamedTuple):
    """The arrays of a baseline, without the samples that the instrument never detects."""

    flux: np.ndarray  # (stars, samples)
    log_attenuation: np.ndarray  # (samples,), per unit of E(B-V)
    v_band: np.ndarray  # (samples,), weights whose sum over a star of V_MAG is 1
    matrix: np.ndarray  # (samples, outputs)


def build_dense_problem(spectra, response):
    """Return the arrays for a `response` that has one row per wavelength cell of the optics."""
    cell_overlap = spectra.grid.build_overlap_matrix(OPTICS.edges[:-1], OPTICS.edges[1:])
    detected_indices = np.flatnonzero(cell_overlap.sum(axis=0))
    detected = slice(detected_indices[0], detected_indices[-1] + 1)

    def crop(array):
        return np.ascontiguousarray(array[detected], np.float32)

    return DenseProblem(
        flux=spectra.flux.value[:, detected],
        log_attenuation=crop(-0.4 * np.log(10) * compute_extinction_per_ebv(spectra.grid.nm)),
        v_band=crop(compute_band_weights("V", spectra.grid) * 10 ** (0.4 * V_MAG)),
        matrix=crop(cell_overlap.T @ response),
    )


def build_numpy_renderer(spectra, ebv, response, basis=None):
    """Return a function that gives the electrons, from `response` times `basis` if there is one."""
    flux, log_attenuation, v_band, matrix = build_dense_problem(spectra, response)
    ebv = ebv.astype(np.float32)

    def render():
        reddened = np.multiply.outer(ebv, log_attenuation)
        np.exp(reddened, out=reddened)
        reddened *= flux
        brightness = (reddened @ v_band)[:, None]
        if matrix.shape[1] > matrix.shape[0]:  # Normalise the smaller of the input and the output.
            reddened /= brightness
            electrons = reddened @ matrix
        else:
            electrons = reddened @ matrix
            electrons /= brightness
        return electrons if basis is None else electrons @ basis

    return render


def build_jax_renderer(spectra, ebv, response, basis=None):
    """Return the compiled equivalent of `build_numpy_renderer`."""

    @jax.jit
    def render(flux, log_attenuation, v_band, matrix, ebv):
        reddened = flux * jax.numpy.exp(ebv[:, None] * log_attenuation)
        electrons = reddened @ matrix / (reddened @ v_band)[:, None]
        return electrons if basis is None else electrons @ basis

    arguments = jax.device_put((*build_dense_problem(spectra, response), ebv.astype(np.float32)))
    return lambda: render(*arguments).block_until_ready()


def compute_max_error(electrons, exact):
    """Return the largest error of any pixel, relative to the peak of its star."""
    residual = np.abs(np.reshape(electrons, exact.shape) - exact)
    return (residual.max(axis=1) / exact.max(axis=1)).max()


def find_low_rank_basis(exact, tolerance):
    """Return the smallest (rank, outputs) basis that represents `exact` within `tolerance`."""
    subset = exact[:: math.ceil(len(exact) / MAX_ROWS_FOR_SVD)].astype(float)
    full_basis = np.linalg.svd(subset, full_matrices=False).Vh.astype(np.float32)
    for rank in range(4, len(full_basis), 4):
        basis = full_basis[:rank]
        if compute_max_error(exact @ basis.T @ basis, exact) < tolerance:
            return basis
    return full_basis


def build_baselines(kernel_electrons, spectra, ebv, response):
    """Return the exact baselines, and low-rank ones with at most twice the kernel's error."""
    exact = build_numpy_renderer(spectra, ebv, response)()
    tolerance = 2 * compute_max_error(kernel_electrons, exact)
    assert tolerance < 4e-4
    basis = find_low_rank_basis(exact, tolerance)

    baselines = {}
    for name, build_renderer in (("NumPy", build_numpy_renderer), ("JAX", build_jax_renderer)):
        baselines[name] = build_renderer(spectra, ebv, response)
        low_rank_name = f"{name} at rank {len(basis)}"
        baselines[low_rank_name] = build_renderer(spectra, ebv, response @ basis.T, basis)
    for render in baselines.values():
        assert compute_max_error(render(), exact) < tolerance + 2e-6
    return baselines


def count_multiply_adds_per_star(spectra, method):
    outputs = build_dispi_outputs(INSTRUMENT, method)
    operator = Renderer(outputs, spectra.grid, spectra.flux.unit).operator
    return int(np.diff(operator.tile_start) @ operator.tile_width)


@pytest.mark.parametrize(("method", "copy_count"), [("sum", 1), ("sum", 7), ("profile", 1)])
def test_dispi(compare_speed, method, copy_count):
    library = snn.library()
    spectra = library[np.tile(np.arange(len(library)), copy_count)]
    ebv = np.random.default_rng(0).random(len(spectra))

    def run_stellarnn():
        return diva.observe(
            spectra, V_MAG, ebv, frames=1, extraction=method, noise=False, threads=1
        )

    observations = run_stellarnn()
    extraction = build_extraction(INSTRUMENT, method)
    electrons = [observations.uv, observations.dispi]
    responses = [OPTICS.band_response, extraction.compute_response(1)]
    if method == "profile":  # A profile fit needs a second response, for its photon variance.
        pixel_variance = INSTRUMENT.background + INSTRUMENT.read_noise.value**2
        electrons.append(observations.variance - extraction.effective_rows * pixel_variance)
        responses.append(extraction.compute_response(2))

    multiply_add_count = len(spectra) * count_multiply_adds_per_star(spectra, method)
    compare_speed(
        f"Redden and render {len(spectra):,} DISPIs, {method}",
        run_stellarnn,
        build_baselines(np.hstack(electrons), spectra, ebv, np.hstack(responses)),
        roofline=build_single_core_roofline(multiply_add_count, spectra.flux.value),
    )


def test_frames(compare_speed):
    spectra = snn.library()[::18]
    ebv = np.random.default_rng(0).random(len(spectra))
    column_response = OPTICS.compute_column_response(slice(0, INSTRUMENT.columns))
    row_fractions = OPTICS.compute_row_fractions(slice(0, INSTRUMENT.rows))
    response = column_response[:, :, None] * row_fractions[:, None]

    def run_stellarnn():
        return diva.render(spectra, V_MAG, ebv, threads=1)

    baselines = build_baselines(run_stellarnn(), spectra, ebv, response.reshape(len(response), -1))
    compare_speed(f"Redden and render {len(spectra)} frames", run_stellarnn, baselines)
