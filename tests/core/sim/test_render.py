from typing import NamedTuple

import astropy.units as u
import numpy as np
import oracles
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from support import FLAM

import stellarnn as snn
from stellarnn import diva

pytestmark = pytest.mark.kernel

TEFF = [2500, 5750, 9000, 40000]
V_MAG = np.array([8, 12, 14.5, 10])
EBV = np.array([1.0, 0, 0.3, 0.6])


class Reference(NamedTuple):
    spectra: snn.Spectra
    frames: np.ndarray
    uv: np.ndarray


@pytest.fixture(scope="module")
def reference(select_dwarfs):
    """Four dwarfs, and the oracle's frames and UV counts for them."""
    spectra = select_dwarfs(*TEFF)
    results = [
        oracles.render_diva(spectra.wavelength.value, flux, v_mag, ebv)
        for flux, v_mag, ebv in zip(spectra.flux.value, V_MAG, EBV, strict=True)
    ]
    frames, uv = zip(*results, strict=True)
    return Reference(spectra, np.array(frames), np.array(uv))


def compute_peak_error(actual, expected):
    """Return the largest error of any star, relative to that star's brightest pixel."""
    pixel_axes = tuple(range(1, expected.ndim))
    return (np.abs(actual - expected).max(axis=pixel_axes) / expected.max(axis=pixel_axes)).max()


def crop_to_window(frames):
    return frames[:, *oracles.DISPI_WINDOW]


def assert_dispi_matches_oracle(nm, flux, ebv, tolerance):
    """Compare the DISPI of one spectrum at V = 12 with the oracle's, in both precisions."""
    frame, _ = oracles.render_diva(nm, flux, v_mag=12, ebv=ebv)
    expected = crop_to_window(frame[None]).sum(axis=2)
    for dtype in (np.float32, np.float64):
        spectrum = snn.Spectra(nm * u.nm, flux.astype(dtype) * FLAM)
        observed = diva.observe(spectrum, 12, ebv, 1, "sum", noise=False)
        assert compute_peak_error(observed.dispi, expected) < tolerance


def test_render_frames_match_oracle(reference):
    frames = diva.render(reference.spectra, V_MAG, EBV)
    assert frames.shape == (4, 150, 114)
    assert frames.min() >= 0
    assert compute_peak_error(frames, reference.frames) < 3e-4
    assert_allclose(crop_to_window(frames), crop_to_window(reference.frames), rtol=2e-3)


def test_render_dispis_and_bands_match_oracle(reference):
    observed = diva.observe(reference.spectra, V_MAG, EBV, 1, "sum", noise=False)
    assert compute_peak_error(observed.dispi, crop_to_window(reference.frames).sum(axis=2)) < 3e-4
    assert_allclose(observed.uv, reference.uv, rtol=1e-4)


def test_render_zeroth_order_matches_oracle(select_dwarfs):
    star = select_dwarfs(4000)
    expected, _ = oracles.render_diva(
        star.wavelength.value, star.flux.value[0], v_mag=10, ebv=0, orders=(0, 1, 2, 3)
    )
    assert compute_peak_error(diva.render(star, 10, zeroth_order=True), expected[None]) < 3e-4


@pytest.mark.parametrize("sample_count", [47, 48, 49, 300, 12_000])
def test_render_any_sample_count_matches_oracle(sample_count):
    nm = np.linspace(200, 1100, sample_count)
    flux = 1 + np.sin(nm / 37) ** 2
    assert_dispi_matches_oracle(nm, flux, ebv=0.2, tolerance=7e-4)


def test_render_single_line_matches_oracle():
    nm = np.arange(190.0, 1110)
    flux = np.exp(-0.5 * ((nm - 480) / 1.5) ** 2) + 1e-44
    assert_dispi_matches_oracle(nm, flux, ebv=0, tolerance=2e-3)


@pytest.mark.parametrize("scale", [1e-17, 1e-40, 1e-300, 1e200])
def test_render_invariant_to_flux_level(select_dwarfs, scale):
    star = select_dwarfs(5000)
    scaled = snn.Spectra(star.wavelength, star.flux.astype(float) / 1e7 * scale)
    expected = diva.observe(star, ebv=1, noise=False).dispi
    assert_allclose(diva.observe(scaled, ebv=1, noise=False).dispi, expected, rtol=1e-5)


def test_render_invariant_to_threads_and_chunks(library):
    stars = library[::45]
    ebv = np.linspace(0, 1, len(stars))
    all_observations = diva.observe(stars, ebv=ebv, threads=1)
    all_frames = diva.render(stars, threads=1)
    for rows in (slice(0, 1), slice(1, 20), slice(20, None)):
        observations = diva.observe(stars[rows], ebv=ebv[rows], start=rows.start, threads=3)
        for name in ("dispi", "variance", "uv", "uv_variance"):
            assert_array_equal(getattr(observations, name), getattr(all_observations, name)[rows])
        assert_array_equal(diva.render(stars[rows], threads=3), all_frames[rows])
