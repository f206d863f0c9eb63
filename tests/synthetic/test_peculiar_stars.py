import numpy as np
from numpy.testing import assert_array_equal

from stellarnn.synthetic.peculiar_stars import (
    simulate_carbon_stars,
    simulate_galaxies,
    simulate_wolf_rayet_stars,
)

NM = np.arange(380, 950, 0.2)


def get_flux_at(flux, nm):
    return flux[:, np.searchsorted(NM, nm)]


def test_simulate_wolf_rayet_stars_show_helium_emission():
    flux = simulate_wolf_rayet_stars(NM, 30, np.random.default_rng(0))
    assert len(flux) == 40
    normalized_flux = flux * (NM / 500) ** 3
    assert (get_flux_at(normalized_flux, 468.6) > get_flux_at(normalized_flux, 510)).all()


def test_simulate_carbon_stars_absorb_blueward_of_swan_band_head():
    flux = simulate_carbon_stars(NM, np.ones((20, len(NM))), np.random.default_rng(0))
    assert (get_flux_at(flux, 516) < 0.9 * get_flux_at(flux, 518)).all()


def test_simulate_galaxies_half_have_redshifted_emission():
    flux = simulate_galaxies(NM, NM, np.ones((40, len(NM))), np.random.default_rng(0))
    has_emission = np.ptp(flux, axis=1) > 0.01
    assert_array_equal(has_emission, [False, True] * 20)
    assert np.median(NM[flux[has_emission].argmax(axis=1)]) > 660
