"""Test the handling of units, wavelength grids, masks and gaps, through `observe` and `render`."""

import astropy.units as u
import numpy as np
import pytest
from diva_helpers import observe_counts, select_samples
from numpy.testing import assert_allclose, assert_array_equal
from support import ARRAY_LAYOUTS, FLAM

import stellarnn as snn
from stellarnn import diva


@pytest.mark.parametrize("wavelength_unit", [u.AA, u.um, u.Hz])
@pytest.mark.parametrize("flux_unit", ["Jy", "W / m2", "ph / (s cm2 nm)"])
def test_counts_invariant_to_units(select_dwarfs, wavelength_unit, flux_unit):
    stars = select_dwarfs(5000, 20000)
    wavelength = stars.wavelength.to(wavelength_unit, u.spectral())
    flux = stars.flux.astype(float).to(flux_unit, u.spectral_density(stars.wavelength))
    converted = snn.Spectra(wavelength, flux)
    assert_allclose(observe_counts(converted, ebv=0.5), observe_counts(stars, ebv=0.5), rtol=1e-4)


@pytest.mark.parametrize(
    "samples",
    [np.arange(513)[::-1], np.r_[0:300, 250:513], np.random.default_rng(0).permutation(513)],
    ids=["reversed", "overlapping", "shuffled"],
)
def test_counts_invariant_to_sample_order(select_dwarfs, samples):
    star = select_dwarfs(5000)
    assert_allclose(observe_counts(select_samples(star, samples)), observe_counts(star), rtol=1e-4)


def test_counts_invariant_to_sampling():
    nm = np.arange(180, 1120, 0.1)
    emission_line = 20 * np.exp(-0.5 * ((nm - 657) / 0.15) ** 2)
    fine = snn.Spectra(nm * u.nm, (1 + emission_line) * FLAM)
    coarse = fine.resample(np.arange(191, 1110, 2) * u.nm)
    assert_allclose(observe_counts(coarse), observe_counts(fine), rtol=3e-3)


def test_counts_invariant_to_interleaved_exposures():
    single_nm = np.arange(190.0, 1110, 2)
    interleaved_nm = np.add.outer(single_nm, np.arange(12) * 1e-3).ravel()
    single = snn.Spectra(single_nm * u.nm, 1000 / single_nm * FLAM)
    interleaved = snn.Spectra(interleaved_nm * u.nm, 1000 / interleaved_nm * FLAM)
    assert_allclose(observe_counts(interleaved), observe_counts(single), rtol=1e-3)


@pytest.mark.parametrize("layout", [name for name in ARRAY_LAYOUTS if "masked" not in name])
def test_counts_invariant_to_array_layout(layout):
    convert = ARRAY_LAYOUTS[layout]
    nm = np.arange(200, 1101, 4, dtype=np.float32)
    flux = np.array([nm, 2000 - nm])
    v_mag = np.float32([9, 12])
    contiguous = snn.Spectra(nm * u.nm, flux * FLAM)
    converted = snn.Spectra(convert(nm) << u.nm, convert(flux) << FLAM)

    expected_dispi = diva.observe(contiguous, v_mag).dispi
    assert_array_equal(diva.observe(converted, convert(v_mag)).dispi, expected_dispi)
    assert_array_equal(diva.render(converted), diva.render(contiguous))


def test_bins_wider_than_pixels_give_smooth_dispi():
    nm = np.arange(400.0, 2500, 20)
    ramp = snn.Spectra(nm * u.nm, (3000 - nm) * u.Unit("erg / (s cm2 nm)"))
    counts = diva.observe(ramp, v_mag=16, instrument="euclid", noise=False).dispi[0, 50:-50]
    assert np.abs(np.diff(counts, n=2)).max() < 2e-3 * counts.mean()


@pytest.mark.parametrize(
    ("low_nm", "high_nm", "is_usable"),
    [
        (600, 606, True),
        (330, 334, True),
        (1110, 1260, True),
        (200, 230, True),
        (600, 640, False),
        (320, 345, False),
        (0, 2000, False),
    ],
)
def test_masked_run_interpolated_or_nan(select_dwarfs, low_nm, high_nm, is_usable):
    stars = select_dwarfs(5000, 6000, 7000)
    nm = stars.wavelength.value
    flux = stars.flux.copy()
    flux[1, (nm > low_nm) & (nm < high_nm)] = np.nan
    masked_stars = snn.Spectra(stars.wavelength, flux)

    actual = diva.observe(masked_stars)

    expected = diva.observe(stars)
    unmasked_rows = [0, 2]
    assert_array_equal(actual.dispi[unmasked_rows], expected.dispi[unmasked_rows])
    assert_array_equal(actual.uv[unmasked_rows], expected.uv[unmasked_rows])
    is_in_instrument_range = low_nm < 1100
    assert actual.bridged.tolist() == [False, is_in_instrument_range, False]
    if is_usable:
        assert_allclose(observe_counts(masked_stars), observe_counts(stars), rtol=0.02)
    else:
        for values in (actual.dispi, actual.variance, actual.uv, diva.render(masked_stars)):
            assert np.isnan(values[1]).all()


def test_masked_values_ignored_and_many_short_runs_return_nan(select_dwarfs):
    stars = select_dwarfs(6000, 6000)
    mask = np.zeros(stars.flux.shape, bool)
    mask[0, 300] = True
    mask[1, ::3] = True
    flux = np.where(mask, 1e30, stars.flux.value) * FLAM

    one_masked, many_masked = observe_counts(snn.Spectra(stars.wavelength, flux, mask=mask))

    assert_allclose(one_masked, observe_counts(stars)[0], rtol=0.005)
    assert np.isnan(many_masked).all()


def test_non_positive_reference_band_flux_returns_nan(select_dwarfs):
    star = select_dwarfs(6000)
    stars = snn.Spectra(star.wavelength, star.flux * [[0], [-1], [1]])
    assert_array_equal(np.isnan(diva.observe(stars).dispi).all(axis=1), [True, True, False])


def test_gap_with_negligible_counts_accepted(select_dwarfs):
    star = select_dwarfs(4500)
    truncated = select_samples(star, star.wavelength.value > 290)
    assert_allclose(observe_counts(truncated), observe_counts(star), rtol=0.005)


@pytest.mark.parametrize("simulate", [diva.observe, diva.render])
@pytest.mark.parametrize(
    ("teff", "is_covered", "message"),
    [
        (4500, lambda nm: (nm > 400) & (nm < 700), "needs 200-1100 nm.*cover 401-699 nm"),
        (4500, lambda nm: (nm > 336) & (nm < 1020), "310-360 nm is cut"),
        (20000, lambda nm: nm > 290, "would lose about"),
        (4500, lambda nm: nm < 900, "would lose about"),
        (4500, lambda nm: (nm < 750) | (nm > 800), "gap at 750-800 nm"),
    ],
)
def test_insufficient_coverage_raises(select_dwarfs, simulate, teff, is_covered, message):
    star = select_dwarfs(teff)
    truncated = select_samples(star, is_covered(star.wavelength.value))
    with pytest.raises(ValueError, match=message):
        simulate(truncated)


@pytest.mark.parametrize(
    "nm", [[200, 1100], np.r_[200, 250, 300, 400:701, 850, 1000, 1100], np.r_[200:701, 850, 1000]]
)
def test_sparse_samples_raise_coverage_error(nm):
    with pytest.raises(ValueError, match="needs 200-1100 nm"):
        diva.observe(snn.Spectra(nm * u.nm, np.ones(len(nm)) * FLAM))
