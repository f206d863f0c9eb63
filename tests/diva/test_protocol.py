import numpy as np
import pytest

from stellarnn.diva import protocol


def test_get_range_index_includes_lower_limit_and_clips():
    teff = np.array([1000, 3999, 10 ** np.log10(4000), 50000, 60000])
    assert protocol.get_range_index(teff).tolist() == [0, 0, 1, 6, 6]


def test_split_models_selects_half_of_each_range(library):
    teff = library.meta["teff"].value
    range_indices = protocol.get_range_index(teff)
    is_training = protocol.split_models(teff, seed=0)
    assert (np.bincount(range_indices[is_training]) == np.bincount(range_indices) // 2).all()


def test_select_models_returns_every_reddened_copy(select_dwarfs):
    sample = protocol.observe_models(select_dwarfs(5000, 9000), v_mag=12, frames=100)
    selected = sample.select_models(np.array([False, True]))
    assert 10 ** selected.Y[:, 0] == pytest.approx(9000)
    assert tuple(selected.Y[:, 3]) == protocol.EBV_STEPS


def test_compute_mean_errors_scores_mh_only_for_cool_metal_rich_stars():
    true = np.array([[np.log10(5000), 4, 0], [np.log10(5000), 4, -2.5], [np.log10(9000), 4, 0]])
    residuals = np.array([[0.01, 0.2, 0.1], [0.01, -0.2, 9], [-0.01, 0.2, 9]])
    expected = {"teff": 0.01 * np.log(10), "logg": 0.2, "mh": 0.1, "ebv": np.nan}
    actual = protocol.compute_mean_errors(true + residuals, true)
    assert actual == pytest.approx(expected, nan_ok=True)
