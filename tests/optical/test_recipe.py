import numpy as np
from optical_observing import CASES, observe_stars
from optical_stars import get_labels, read_library
from support import compute_flagged_fraction

from stellarnn import optical


def test_trained_model_recovers_miles_labels(data_directory):
    """The shipped weights were fitted to these stars, so this only guards against regressions."""
    miles = read_library(data_directory / "optical", "miles")[::4]
    ln_teff, logg, _ = get_labels(miles).T
    table = optical.estimate(observe_stars(miles, CASES[0]), 500)
    assert np.nanmedian(abs(np.log(table["teff"].value) - ln_teff)) < 0.02
    assert np.nanmean(abs(table["logg"] - logg)) < 0.3
    assert compute_flagged_fraction(table) < 0.05
