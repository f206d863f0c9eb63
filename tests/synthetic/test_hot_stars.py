import numpy as np
import pytest

from stellarnn.synthetic.hot_stars import simulate_hot_stars

OPTICAL_NM = np.linspace(400, 900, 100)


def simulate_from_flat_spectra(teff, nm):
    values = np.ones((10, len(nm)))
    labels = np.tile([teff, 4.5, 0], (10, 1))
    return simulate_hot_stars(values, labels, nm, 40, np.random.default_rng(0))


def test_simulate_hot_stars_multiplies_donors_by_model_ratio():
    flux = simulate_from_flat_spectra(5000, OPTICAL_NM)
    assert flux.shape == (40, 100)
    assert (flux > 0).all()
    # The unreddened ones are bluer than their donors.
    assert np.max(flux[:, 0] / flux[:, -1]) > 2


@pytest.mark.parametrize(
    ("teff", "nm"),
    [(np.nan, OPTICAL_NM), (100_000, OPTICAL_NM), (5000, np.linspace(8000, 20_000, 100))],
    ids=["unknown Teff", "no hotter model", "outside the library"],
)
def test_simulate_hot_stars_without_suitable_models_returns_no_rows(teff, nm):
    assert simulate_from_flat_spectra(teff, nm).shape == (0, 100)
