import numpy as np
import pytest

import stellarnn as snn
from stellarnn.training.labelled_spectra import TrainingOptions, run_training


@pytest.mark.parametrize("has_errors", [True, False])
@pytest.mark.parametrize("label_scatter", [1, 0])
def test_repeat_visits_without_names_held_out_together(apogee_stars, has_errors, label_scatter):
    known, _ = apogee_stars
    rng = np.random.default_rng(0)
    visit_count = 4
    star_indices = np.repeat(np.arange(150), visit_count)
    stars = known[star_indices]
    error = abs(stars.flux) / 100
    flux = stars.flux + error * rng.normal(size=error.shape)
    meta = {"teff": stars.meta["teff"] + label_scatter * rng.normal(size=len(stars))}
    visits = snn.Spectra(stars.wavelength, flux, error if has_errors else None, meta=meta)

    result = run_training(visits, "teff", None, 0, TrainingOptions(members=1, epochs=1))
    held_out_stars = star_indices[result.held_out_indices]
    held_out_visit_counts = np.bincount(held_out_stars)[held_out_stars]
    assert np.mean(held_out_visit_counts == visit_count) > 0.95
