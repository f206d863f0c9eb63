import numpy as np
import pytest

import stellarnn as snn
from stellarnn import diva
from stellarnn.diva.forecast.bayes import RangePrior, sample_posterior
from stellarnn.diva.forecast.binning import Binning


@pytest.mark.parametrize(("range_index", "v_mag"), [(0, 11), (3, 14)])
def test_sample_posterior_68_percent_interval_coverage(library, range_index, v_mag):
    rng = np.random.default_rng(0)
    prior = RangePrior(snn.Atmospheres(library), range_index)
    labels = prior.draw(150, rng)
    spectra = prior.atmospheres.blend_models(prior.find_cells(labels))
    observations = diva.observe(spectra, v_mag, ebv=labels[:, 3])
    binning = Binning(observations.instrument, "profile", library.grid)

    samples = sample_posterior(prior, observations, binning, rng)

    low, high = np.percentile(samples, [16, 84], axis=1)
    assert np.mean((low < labels) & (labels < high)) == pytest.approx(0.68, abs=0.08)
