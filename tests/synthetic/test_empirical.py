from dataclasses import asdict

import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stellarnn.synthetic.empirical import EmpiricalStars, load_empirical_stars

SUN = (np.log(5772), 4.44, 0)


@pytest.fixture
def weights():
    return load_empirical_stars()


def test_draw_labels_within_limits(weights):
    labels = weights.draw_labels(2000, np.random.default_rng(0))
    assert labels.shape == (2000, 3)
    teff = np.exp(labels[:, 0])
    assert 2600 < teff.min() < 3200
    assert 25_000 < teff.max() < 48_000


def test_compute_flux_with_rng_scatters_about_mean(weights):
    samples = slice(300, 1500)
    [mean_flux] = weights.compute_flux(np.array([SUN]), samples)
    flux = weights.compute_flux(np.tile(SUN, (200, 1)), samples, np.random.default_rng(0))
    log_ratio = np.log(flux / mean_flux)
    assert abs(log_ratio.mean()) < 0.01
    assert 0.001 < log_ratio.std() < 0.1


def test_predict_spectral_types_nan_labels_return_empty_string(weights):
    solar_type, missing_type = weights.predict_spectral_types(np.array([SUN, (np.nan, 4, 0)]))
    assert solar_type in ("G1V", "G2V", "G3V", "G4V")
    assert missing_type == ""


def test_write_then_read_preserves_weights(weights, tmp_path):
    weights.write(tmp_path / "weights.npz")
    restored = EmpiricalStars.read(tmp_path / "weights.npz")
    for name, expected in asdict(weights).items():
        assert_array_equal(getattr(restored, name), expected, strict=True)
