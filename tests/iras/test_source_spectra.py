import numpy as np
import pytest
from numpy.testing import assert_allclose

from stellarnn.iras.source_spectra import classify_sources, compute_line_peaks, compute_spectrum
from stellarnn.iras.sources import draw_sources


@pytest.fixture
def sources():
    return draw_sources(3000, np.random.default_rng(0))


def test_classify_sources_yields_every_class(sources):
    assert np.unique(classify_sources(sources)).tolist() == list(range(17))


def test_compute_spectrum_depth_attenuates_silicate_band(sources):
    microns = np.array([9.7])
    clear_flux = compute_spectrum(sources | {"optical_depth": np.zeros((3000, 1))}, microns)
    obscured_flux = compute_spectrum(sources | {"optical_depth": np.ones((3000, 1))}, microns)
    assert_allclose(obscured_flux / clear_flux, np.exp(-1), rtol=1e-3)


def test_compute_line_peaks_strongest_matches_parameter(sources):
    microns, peaks = compute_line_peaks(sources)
    strongest = np.max(peaks / compute_spectrum(sources, microns), axis=1, keepdims=True)
    assert_allclose(strongest, sources["line_strength"])
