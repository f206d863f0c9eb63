"""Many optical spectra on one grid, against template matching."""

import numpy as np
from optical_baseline import TemplateMatcher
from optical_observing import CASES, observe_stars
from optical_stars import load_training_stars, read_library

from stellarnn import optical

SPECTRUM_COUNT = 10_000
RESOLUTION = 500


def test_many_spectra(compare_speed, data_directory):
    """The baseline needs spectra at rest, whereas stellarnn also measures their shifts."""
    case = CASES[0]
    templates = load_training_stars(data_directory / "optical")
    matcher = TemplateMatcher(templates, case, templates.labels)
    miles = read_library(data_directory / "optical", "miles")
    stars = observe_stars(miles, case, max_velocity_km_s=0)
    stars = stars[np.arange(SPECTRUM_COUNT) % len(stars)]
    flux = stars.flux.value[:, matcher.is_used]

    ln_teff = np.log(optical.estimate(stars, RESOLUTION)["teff"].value[: len(miles)])
    baseline_ln_teff = matcher.predict(flux[: len(miles)])[:, 0]
    assert np.median(abs(ln_teff - baseline_ln_teff)) < 0.02
    compare_speed(
        f"{SPECTRUM_COUNT:,} optical spectra",
        lambda: optical.estimate(stars, RESOLUTION),
        {"Template matching": lambda: matcher.predict(flux)},
        rounds=1,
    )
