import numpy as np
import pytest
from training_helpers import make_toy_rows

from stellarnn.model.inputs import SpectralInput
from stellarnn.training.outliers import resample_inliers, simulate_outliers


@pytest.mark.parametrize("any_continuum", [False, True])
def test_simulate_outliers_classes_depend_on_continuum_option(any_continuum):
    wavelength_nm = np.linspace(400, 800, 40)
    model_input = SpectralInput(wavelength_nm, "Jy", np.arange(40), any_continuum=any_continuum)
    extra_flux = {"flat": np.ones((3, 40))}
    rng = np.random.default_rng(0)
    outliers = simulate_outliers(make_toy_rows(100), model_input, 200, extra_flux, rng)
    assert {"white_dwarf", "quasar", "noise", "spike"} <= set(outliers)
    assert len(outliers["flat"].values) == 100
    assert ("wrong_slope" in outliers) != any_continuum


def test_resample_inliers_few_stars_returns_distinct_rows():
    inliers = resample_inliers(make_toy_rows(30), 100, np.random.default_rng(0))
    assert len(np.unique(inliers.values, axis=0)) == 100
