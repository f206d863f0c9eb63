"""Tests of flux-conserving resampling and of smoothing."""

import astropy.units as u
import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_allclose, assert_array_equal
from support import FLAM

import stellarnn as snn
from stellarnn.spectra.grid import get_grid
from stellarnn.spectra.resampling import build_smoothing_weights


def draw_uneven_grid(rng, sample_count):
    """Return random bin centres and their edges in nm. The outer edges are 400 and 700."""
    centres = np.cumsum(rng.uniform(0.2, 1.5, sample_count))
    first_edge = 1.5 * centres[0] - centres[1] / 2
    last_edge = 1.5 * centres[-1] - centres[-2] / 2
    edges = np.r_[first_edge, (centres[1:] + centres[:-1]) / 2, last_edge]
    return [400 + 300 * (values - first_edge) / np.ptp(edges) for values in (centres, edges)]


@pytest.mark.parametrize(
    ("unit", "measure"), [(FLAM, np.positive), (u.Jy, np.reciprocal), (u.W / u.m**2, np.log)]
)
@given(st.integers(2, 300), st.integers(2, 300))
def test_resample_conserves_integral_and_constant(unit, measure, old_count, new_count):
    rng = np.random.default_rng(old_count)
    old_nm, old_edges = draw_uneven_grid(rng, old_count)
    new_nm, new_edges = draw_uneven_grid(rng, new_count)
    flux = np.array([rng.random(old_count), np.full(old_count, 7)])
    new_flux = snn.Spectra(old_nm * u.nm, flux * unit).resample(new_nm * u.nm).flux.value
    assert_allclose(new_flux @ np.diff(measure(new_edges)), flux @ np.diff(measure(old_edges)))
    assert_allclose(new_flux[1], 7)


def test_resample_adds_tiny_errors_in_quadrature():
    error = np.tile(np.float32([3e-30, 4e-30]), 20) * FLAM
    star = snn.Spectra(np.arange(500, 540) * u.nm, flux=error, error=error)
    resampled = star.resample(np.arange(500.5, 539, 2) * u.nm)
    assert_allclose(resampled.error.value, 2.5e-30, rtol=1e-6)


def test_resample_subnormal_flux_without_underflow():
    flux = np.full(20_000, 1e-40, np.float32)
    star = snn.Spectra(np.linspace(400, 700, len(flux)) * u.nm, flux << u.Jy)
    assert (star.resample([450, 550, 650] * u.nm).flux.value == flux[0]).all()


def test_resample_conserves_narrow_line():
    old_step, new_step = 0.01, 10
    nm = np.arange(500, 600, old_step)
    flux = np.zeros(len(nm))
    flux[4321] = 1
    resampled = snn.Spectra(nm * u.nm, flux * FLAM).resample(np.arange(510, 590, new_step) * u.nm)
    assert resampled.flux.value.sum() * new_step == pytest.approx(old_step)


def test_resample_invariant_to_axis_order_and_unit():
    rng = np.random.default_rng(0)
    nm = np.arange(400.0, 700)
    flux = rng.random(300)
    order = rng.permutation(300)
    new_wavelength = np.arange(420.0, 680, 7) * u.nm
    expected = snn.Spectra(nm * u.nm, flux * FLAM).resample(new_wavelength)
    shuffled = snn.Spectra(10 * nm[order] * u.AA, flux[order] * FLAM)
    actual = shuffled.resample(new_wavelength[::-1].to(u.Hz, u.spectral()))
    assert_allclose(actual.flux[:, ::-1], expected.flux)


@pytest.mark.parametrize("offset", [0, 0.01, 0.5])
def test_resample_averages_overlapping_segments(offset):
    nm = np.r_[np.arange(400, 560), np.arange(500, 700) + offset]
    star = snn.Spectra(nm * u.nm, np.repeat([1, 3], [160, 200]) * FLAM)
    resampled = star.resample(np.arange(450, 651, 10) * u.nm)
    assert_allclose(resampled.flux.value[0, ::4], [1, 1, 2, 3, 3, 3])


def test_resample_excludes_masked_samples_per_row():
    wavelength = np.arange(400.0, 500) * u.nm
    new_wavelength = np.arange(404.5, 500, 10) * u.nm
    flux = np.random.default_rng(0).random((3, 100), np.float32)
    clean = snn.Spectra(wavelength, flux * FLAM, 1 * FLAM).resample(new_wavelength)
    flux[1, 12] = np.nan  # one of the ten samples in bin 1
    flux[1, 30:38] = np.inf  # eight of those in bin 3
    masked = snn.Spectra(wavelength, flux * FLAM, 1 * FLAM).resample(new_wavelength)
    assert masked.flux.value[1, 1] == pytest.approx(np.nanmean(flux[1, 10:20]))
    assert masked.error.value[1, 1] == pytest.approx(1 / 3)
    assert np.argwhere(masked.mask).tolist() == [[1, 3]]
    assert_array_equal(masked.flux[::2], clean.flux[::2])
    assert_array_equal(masked.error[::2], clean.error[::2])


def test_resample_repeated_wavelength_uses_good_sample():
    star = snn.Spectra([500, 501, 501, 501, 502] * u.nm, [1, np.nan, 2, np.nan, 3] * FLAM)
    assert_allclose(star.resample([500, 501, 502] * u.nm).flux.value, [[1, 2, 3]])


@pytest.fixture
def star_with_gap():
    return snn.Spectra(np.r_[400:500, 600:700] * u.nm, np.ones(200) * FLAM)


def test_resample_masks_gap(star_with_gap):
    nm = np.arange(405, 700, 10)
    assert_array_equal(star_with_gap.resample(nm * u.nm).mask[0], (nm > 500) & (nm < 600))


def test_resample_outside_coverage_raises(star_with_gap):
    with pytest.raises(ValueError, match=r"300-650 nm.*400-699 nm with a gap at 499.5-599.5 nm"):
        star_with_gap.resample([300, 650] * u.nm)


def test_resample_without_unit_raises(star_with_gap):
    with pytest.raises(TypeError, match="no unit"):
        star_with_gap.resample(np.arange(405, 700, 10))


def test_smoothing_weights_have_requested_fwhm():
    nm = np.arange(480, 520, 0.01)
    operator = build_smoothing_weights(get_grid(nm), np.array([500.0]), fwhm=np.array([5.0]))
    [weights] = operator.matrix.toarray()
    assert np.ptp(nm[weights > weights.max() / 2]) == pytest.approx(5, rel=0.1)
    assert operator.coverage == pytest.approx(1)
