import pytest

import stellarnn as snn
from stellarnn import iras
from stellarnn.papers.iras import protocol
from stellarnn.papers.iras.reproduction import Reproduction


@pytest.fixture(autouse=True)
def shorten_training(monkeypatch):
    monkeypatch.setattr(protocol, "ITERATIONS", 10)


@pytest.mark.parametrize(
    ("labels", "expected_trials"),
    [([2, 2, 6, 6], ["simulated", "real"]), ([2, 2, 2, 6], ["simulated"])],
)
def test_reproduction_real_trial_needs_two_classes_of_two(labels, expected_trials):
    reproduction = Reproduction([iras.simulate(4, labels=labels)], seed=0)
    assert list(reproduction.trials) == expected_trials
    _, labelled_count = reproduction.real_agreement["classes"]
    assert labelled_count == 4


def test_reproduction_unlabelled_spectra_raise():
    spectra = snn.Spectra(iras.CHANNELS, iras.simulate(2).flux, meta={"name": ["A", "B"]})
    with pytest.raises(ValueError, match="need classes in a column"):
        Reproduction([spectra], seed=0)
