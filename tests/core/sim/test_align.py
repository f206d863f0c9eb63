import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose

from stellarnn._core.sim.align import clean_spectra, rebin_spectra

pytestmark = pytest.mark.kernel


@given(st.sampled_from([5, 47, 48, 49, 200]), st.sampled_from([np.float32, np.float64]))
def test_clean_spectra_changes_only_spikes_and_bad_samples(sample_count, dtype):
    expected = np.tile(np.linspace(1, 1.1, sample_count), (3, 1))
    flux = (1e-15 * expected).astype(dtype)
    mask = np.zeros(flux.shape, bool)
    flux[1, 2] *= 20
    flux[2, 1] = 0
    mask[2, 3] = True
    expected[2, [1, 3]] = np.nan

    actual = clean_spectra(flux, mask, columns=np.arange(sample_count), gain=np.ones(sample_count))
    assert_allclose(actual / actual[:, :1], expected, rtol=0.03)


@given(sample_count=st.integers(30, 90), offset=st.floats(-2, 2), stretch=st.floats(-1, 1))
def test_rebin_spectra_matches_oracle(sample_count, offset, stretch):
    flux = np.random.default_rng(sample_count).uniform(1, 2, (2, sample_count)).astype(np.float32)
    flux[1, 8:14] = np.nan
    sample_edges = np.arange(sample_count + 1.0)
    bin_edges = np.linspace(4, sample_count - 4, 9)
    stretch_factors = np.linspace(-1, 1, 8)
    shifts = np.tile([offset, stretch], (2, 1))
    actual = rebin_spectra(
        flux, sample_edges, bin_edges[:-1], bin_edges[1:], shifts, stretch_factors
    )

    lower = (bin_edges[:-1] + offset + stretch * stretch_factors)[:, None]
    upper = (bin_edges[1:] + offset + stretch * stretch_factors)[:, None]
    overlap = (np.minimum(upper, sample_edges[1:]) - np.maximum(lower, sample_edges[:-1])).clip(0)
    valid_width = np.isfinite(flux) @ overlap.T
    expected = np.nan_to_num(flux) @ overlap.T / np.maximum(valid_width, 1e-9)
    valid_fraction = valid_width / overlap.sum(axis=1)
    assert_allclose(actual[valid_fraction > 0.51], expected[valid_fraction > 0.51], rtol=1e-5)
    assert np.isnan(actual[valid_fraction < 0.49]).all()


def test_rebin_spectra_applies_shift_of_each_row():
    flux = np.tile(np.arange(20, dtype=np.float32), (4, 1))
    # Rows 0 and 1 share their bin positions; then the offset changes, and then the stretch.
    shifts = np.array([[0.0, 0], [0, 0], [2, 0], [2, 3]])
    actual = rebin_spectra(
        flux,
        sample_positions=np.arange(21.0),
        lower_edges=np.array([4.0]),
        upper_edges=np.array([5.0]),
        shifts=shifts,
        stretch_factors=np.array([1.0]),
    )
    assert_allclose(actual[:, 0], [4, 4, 6, 9])
