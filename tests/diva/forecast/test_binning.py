import numpy as np
from numpy.testing import assert_allclose

from stellarnn import diva
from stellarnn.diva.forecast.binning import Binning


def test_binning_long_dispi_preserves_counts_and_matches_template(select_dwarfs):
    star = select_dwarfs(6000)
    observations = diva.observe(star, v_mag=18, instrument="euclid", noise=False)
    binning = Binning(observations.instrument, "profile", star.grid)

    counts, _ = binning.bin_observations(observations)
    template = binning.render_templates(star, ebv=np.zeros(1), band="V")

    assert counts.shape[1] < observations.dispi.shape[1]
    assert_allclose(counts.sum(), observations.dispi.sum(), rtol=1e-5)
    assert_allclose(template / template.sum(), counts / counts.sum(), rtol=1e-3)
