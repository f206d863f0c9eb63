import numpy as np
import pytest
from numpy.testing import assert_array_equal

import stellarnn as snn
from stellarnn import iras
from stellarnn.iras.classes import PUBLISHED_CLASS_COUNTS
from stellarnn.papers.iras import protocol
from stellarnn.papers.iras.protocol import NO_LABEL, Sample, Trial, simulate_sample


@pytest.fixture(scope="module")
def trial():
    """Return a trial on simulated spectra, with fewer iterations than the paper's."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(protocol, "ITERATIONS", 2000)
        return Trial(simulate_sample(seed=0), seed=0, is_simulated=True)


def test_trial_splits_sample_like_paper(trial):
    assert np.bincount(trial.training.label).tolist() == [10] * 17
    assert_array_equal(trial.compute_confusion_matrix().sum(axis=1), PUBLISHED_CLASS_COUNTS)
    assert set(trial.training.name).isdisjoint(trial.test.name)


def test_trial_lists_off_diagonal_spectra_as_misclassified(trial):
    confusion = trial.compute_confusion_matrix()
    assert confusion.trace() > 0.4 * confusion.sum()
    assert len(trial.list_misclassified()) == confusion.sum() - confusion.trace()


def test_trial_merged_confusion_matrix_omits_class_12(trial):
    confusion = trial.compute_confusion_matrix(is_merged=True)
    assert not confusion[12].any()
    assert not confusion[:, 12].any()


def test_sample_from_spectra_drops_label_of_incomplete_spectrum():
    flux = iras.simulate(2).flux.copy()
    flux[1, 5] = np.nan
    sample = Sample.from_spectra(snn.Spectra(iras.CHANNELS, flux, meta={"volk_class": [3, 4]}))
    assert sample.label.tolist() == [3, NO_LABEL]


def test_sample_from_spectra_invalid_label_raises():
    spectra = snn.Spectra(iras.CHANNELS, iras.simulate(1).flux, meta={"class": [17]})
    with pytest.raises(ValueError, match="a class from 0 to 16"):
        Sample.from_spectra(spectra)
