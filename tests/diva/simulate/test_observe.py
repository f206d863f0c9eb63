from dataclasses import replace

import astropy.units as u
import numpy as np
import pytest
from diva_helpers import observe_counts, repeat_star
from numpy.testing import assert_allclose, assert_array_equal

from stellarnn import diva

# Table 1 of Willemsen et al. 2003: the S/N of one frame at V = 8 to 12, by Teff.
PUBLISHED_SNR = {
    5000: [91, 56, 34, 20, 11],
    9000: [82, 50, 30, 17, 9],
    15000: [95, 59, 36, 21, 12],
    30000: [118, 74, 46, 28, 16],
}
SNR_PIXELS = slice(25, 35)  # detector columns 55 to 64


def compute_snr(star, v_mag, frames, extraction="sum"):
    observations = diva.observe(star, v_mag, frames=frames, extraction=extraction, noise=False)
    pixel_snr = observations.dispi / np.sqrt(observations.variance)
    return pixel_snr[0, SNR_PIXELS].mean()


@pytest.mark.parametrize("teff", PUBLISHED_SNR)
def test_observe_snr_matches_published_table(select_dwarfs, teff):
    actual = [compute_snr(select_dwarfs(teff), v_mag, frames=1) for v_mag in range(8, 13)]
    assert_allclose(actual, PUBLISHED_SNR[teff], rtol=0.05)


def test_observe_background_variance_scales_with_frames(select_dwarfs):
    observations = diva.observe(
        select_dwarfs(9000), v_mag=14, frames=100, extraction="sum", noise=False
    )
    assert_allclose(observations.variance - observations.dispi, 100 * 200.512, rtol=1e-6)
    assert_allclose(observations.uv_variance - observations.uv, 100 * 600, rtol=1e-6)


def test_observe_100_frames_at_v14_match_one_frame_near_v11(select_dwarfs):
    star = select_dwarfs(9000)
    mission_snr = compute_snr(star, v_mag=14, frames=100)
    assert compute_snr(star, 11, frames=1) < mission_snr < compute_snr(star, 10.8, frames=1)


def test_observe_profile_extraction_improves_faint_star_snr(select_dwarfs):
    star = select_dwarfs(6000)
    assert_allclose(observe_counts(star), observe_counts(star, extraction="sum"), rtol=0.03)
    profile_snr = compute_snr(star, v_mag=15, frames=100, extraction="profile")
    sum_snr = compute_snr(star, v_mag=15, frames=100, extraction="sum")
    assert 1.35 < profile_snr / sum_snr < 1.5


@pytest.mark.parametrize("extraction", ["sum", "profile"])
@pytest.mark.parametrize(("v_mag", "frames"), [(8, 1), (14, 1), (13, 100)])
@pytest.mark.kernel
def test_observe_noise_matches_reported_mean_and_variance(select_dwarfs, extraction, v_mag, frames):
    stars = repeat_star(select_dwarfs(7000), 20_000)
    noiseless = diva.observe(stars[0], v_mag, frames=frames, extraction=extraction, noise=False)
    noisy = diva.observe(stars, v_mag, frames=frames, extraction=extraction)

    [expected_variance] = np.hstack([noiseless.variance, noiseless.uv_variance])
    residuals = np.hstack([noisy.dispi - noiseless.dispi, noisy.uv - noiseless.uv])
    z_scores = residuals / np.sqrt(expected_variance)
    assert_allclose(z_scores.mean(axis=0), 0, atol=0.035)
    assert_allclose(np.cov(z_scores.T), np.eye(53), atol=0.05)
    reported_variance = np.hstack([noisy.variance, noisy.uv_variance]).mean(axis=0, dtype=float)
    assert_allclose(reported_variance, expected_variance, rtol=0.004)


def test_observe_v_mag_applies_after_reddening(select_dwarfs):
    star = select_dwarfs(6000)
    assert_allclose(observe_counts(star, ebv=0.7), observe_counts(star.redden(0.7)), rtol=1e-5)
    assert_allclose(observe_counts(star, v_mag=7 * u.mag), 100 * observe_counts(star), rtol=1e-5)


def test_observe_magnitude_in_other_band_matches_v(select_dwarfs):
    star = select_dwarfs(4000)
    v_minus_h = star.magnitude("V") - star.magnitude("H")
    from_v = diva.observe(star, 18, instrument="roman", noise=False, band="V")
    from_h = diva.observe(star, 18 - v_minus_h, instrument="roman", noise=False, band="H")
    assert_allclose(from_h.dispi, from_v.dispi, rtol=1e-3)


def test_observe_saturated_pixels_return_nan(select_dwarfs):
    observations = diva.observe(select_dwarfs(6000, 6000), v_mag=[0, 9], instrument="star-analyser")
    assert np.isnan(observations.dispi).any(axis=1).tolist() == [True, False]


def test_observe_no_stars_returns_empty_arrays(library):
    assert diva.observe(library[:0]).dispi.shape == (0, 51)


def test_observe_without_uv_preserves_dispi(library):
    without_uv = diva.observe(library[:5], uv=False)
    assert without_uv.uv is None
    assert_array_equal(without_uv.dispi, diva.observe(library[:5]).dispi)


def test_observe_double_area_doubles_counts(select_dwarfs):
    star = select_dwarfs(6000)
    instrument = replace(diva.Instrument(), area=0.0295 * u.m**2)
    actual = observe_counts(star, instrument=instrument)
    assert_allclose(actual, 2 * observe_counts(star), rtol=1e-5)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"spectra": np.ones((2, 513))}, "must be a Spectra"),
        ({"v_mag": [1, 2, 3]}, "v_mag must be one number, or one for each of the 2"),
        ({"v_mag": np.nan}, "v_mag must be from"),
        ({"v_mag": 12 * u.m}, "magnitudes"),
        ({"v_mag": -26}, "too bright"),
        ({"ebv": [0, -0.1]}, r"ebv\[1\] is -0.1"),
        ({"frames": 0}, "frames"),
        ({"frames": 1.5}, "frames"),
        ({"extraction": "optimal"}, "'profile', 'sum'"),
        ({"instrument": 1}, "must be an Instrument"),
        ({"start": -1}, "start"),
    ],
)
def test_observe_invalid_argument_raises(library, arguments, message):
    arguments = {"spectra": library[:2], **arguments}
    with pytest.raises((ValueError, TypeError), match=message):
        diva.observe(**arguments)
