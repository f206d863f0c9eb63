import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

from stellarnn.synthetic.non_stellar import (
    shuffle_classes,
    simulate_non_stellar,
    simulate_non_stellar_by_class,
    simulate_white_dwarfs,
)

NM = np.arange(380.0, 700)


def test_simulate_non_stellar_rows_have_unit_mean():
    flux = simulate_non_stellar(NM, 50, np.random.default_rng(0))
    assert flux.shape == (50, len(NM))
    assert_allclose(flux.mean(axis=1), 1)


def test_shuffle_classes_keeps_class_of_each_row():
    rng = np.random.default_rng(0)
    flux_by_class = simulate_non_stellar_by_class(NM, 50, rng)
    flux, class_names = shuffle_classes(flux_by_class, 50, rng)

    assert_array_equal(flux, simulate_non_stellar(NM, 50, np.random.default_rng(0)))
    for row, class_name in zip(flux, class_names, strict=True):
        assert (flux_by_class[class_name] == row).all(axis=1).any()


def test_simulate_white_dwarfs_mostly_show_hydrogen_absorption():
    blue, h_beta, red = simulate_white_dwarfs(
        np.array([460, 486.1, 512]), 300, np.random.default_rng(0)
    ).T
    has_line = h_beta < 0.95 * np.sqrt(blue * red)
    assert 0.5 < has_line.mean() < 0.8
