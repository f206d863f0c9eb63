import stellarnn as snn
from stellarnn.diva.instrument.design import check_instrument
from stellarnn.diva.training_set import TrainingSetSimulator


def test_simulate_non_stellar_keeps_classes(small_library):
    simulator = TrainingSetSimulator(
        atmospheres=snn.Atmospheres(small_library),
        model_error=None,
        instrument=check_instrument(None),
        v_mags=(8, 15),
        frame_count=100,
        seed=0,
    )
    outliers = simulator.simulate_non_stellar(120, stream=0, noiseless_fraction=0)
    assert len(outliers["white_dwarf"].values) == 40
    assert len(outliers["quasar"].values) == 20
