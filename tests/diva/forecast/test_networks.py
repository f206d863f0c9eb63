import numpy as np

from stellarnn import diva
from stellarnn.diva.forecast.networks import CommitteeExperiment, ObserveOptions


def test_measure_quality_reports_saturation_only_for_bright_star(select_dwarfs):
    instrument = diva.Instrument(full_well="1000 electron")
    options = ObserveOptions(frames=1, extraction="sum", seed=0, band="V")
    star = select_dwarfs(6000)
    ebv = np.zeros(1)

    bright = CommitteeExperiment(instrument, 7, options).measure_quality(star, ebv)
    faint = CommitteeExperiment(instrument, 13, options).measure_quality(star, ebv)

    assert 0 < bright.saturated_fraction < 1
    assert faint.saturated_fraction == 0
    assert bright.snr > faint.snr > 0
