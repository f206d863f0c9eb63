import astropy.units as u
import numpy as np
import pytest
from diva_helpers import repeat_star
from numpy.testing import assert_allclose, assert_array_equal
from support import ARRAY_LAYOUTS

from stellarnn import diva

IMAGE_COUNT = 1500


@pytest.fixture(scope="module")
def images(expose_copies):
    return expose_copies(IMAGE_COUNT)


def assert_noise_statistics(noisy, noiseless):
    """Assert that the rows of `noisy` have the mean and the covariance that `noiseless` reports."""
    z_scores = (noisy.dispi - noiseless.dispi) / np.sqrt(noiseless.variance)
    assert_allclose(z_scores.mean(axis=0), 0, atol=4 / len(noisy) ** 0.5)
    assert_allclose(z_scores.var(axis=0), 1, atol=0.14)
    assert_allclose(noisy.variance.mean(axis=0), noiseless.variance[0], rtol=0.005)

    # The error of the background is fully correlated, so it adds linearly along the spectrum.
    expected_sum_variance = noiseless.variance.sum()
    if noiseless.background_error is not None:
        expected_sum_variance -= np.sum(noiseless.background_error**2)
        expected_sum_variance += noiseless.background_error.sum() ** 2
    assert noisy.dispi.sum(axis=1).var() == pytest.approx(expected_sum_variance, rel=0.12)


@pytest.mark.parametrize("extraction", ["sum", "profile"])
@pytest.mark.parametrize("background", ["known", "estimated"])
def test_extract_statistics_match_observe(select_dwarfs, images, extraction, background):
    star = select_dwarfs(4500)
    options = {"frames": 3, "extraction": extraction, "background": background}
    expected = diva.observe(star, v_mag=11, noise=False, **options)
    assert (expected.background_error is None) == (background == "known")

    actual = diva.extract(diva.expose(star, v_mag=11, frames=3, noise=False), **options)
    assert_allclose(actual.dispi, expected.dispi, atol=3e-4 * expected.dispi.max())
    assert_allclose(actual.variance, expected.variance, rtol=1e-3)

    assert_noise_statistics(diva.extract(images, **options), expected)
    copies = repeat_star(star, IMAGE_COUNT)
    assert_noise_statistics(diva.observe(copies, v_mag=11, **options), expected)


def test_extract_estimated_background_removes_offset_and_rejects_outliers(images):
    expected = diva.extract(images[:9], frames=3).dispi
    offset_images = images[:9] + 40
    assert_allclose(diva.extract(offset_images, frames=3).dispi, expected, atol=1e-3)

    background_column = -1
    offset_images[:, background_column, 5] = 1e4  # a cosmic ray
    offset_images[:, background_column, 6] = np.nan
    assert_allclose(diva.extract(offset_images, frames=3).dispi, expected, atol=3)


def test_extract_infinite_pixel_affects_only_one_column(images):
    corrupted = images[:2].copy()
    corrupted[0, 40, 57] = np.inf  # Detector column 40 is DISPI pixel 10.
    assert np.argwhere(np.isnan(diva.extract(corrupted).dispi)).tolist() == [[0, 10]]


@pytest.mark.parametrize("layout", ARRAY_LAYOUTS)
def test_extract_invariant_to_array_layout(images, layout):
    rounded = images[:2].round().astype(np.float32)
    converted = ARRAY_LAYOUTS[layout](rounded)
    assert_array_equal(diva.extract(converted).dispi, diva.extract(rounded).dispi)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": np.ones((2, 114, 150))}, r"shape \(n, 150, 114\)"),
        ({"images": np.ones((150, 114)) * u.adu}, "electrons"),
        ({"uv": np.ones((3, 2))}, r"uv must have the shape \(2, 2\)"),
        ({"background": "sky"}, "'known', 'estimated'"),
        ({"frames": 0}, "frames"),
    ],
)
def test_extract_invalid_argument_raises(images, arguments, message):
    arguments = {"images": images[:2], **arguments}
    with pytest.raises(ValueError, match=message):
        diva.extract(**arguments)
