from stellarnn.optical.spectrograph_config import SpectrographConfig
from stellarnn.optical.training_set import TrainingSetSimulator


def test_simulate_outliers_keeps_classes():
    simulator = TrainingSetSimulator(SpectrographConfig(400, 500, fwhm=2))
    outliers = simulator.simulate_outliers(600, stream=0)
    expected = {"white_dwarf", "quasar", "wolf_rayet", "carbon_star", "galaxy", "noise"}
    assert expected <= set(outliers)
    assert outliers["noise"].values.shape == (20, len(simulator.config.nm))
