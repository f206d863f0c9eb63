"""The paper's protocol: a 93-16-16-17 sigmoid network, trained on ten spectra per class.

The paper runs it twice: on all 17 classes, and with class 12 merged into class 6.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from astropy.table import Table

from ..._utils.validation import Array, as_real_array, require_all
from ...iras.classes import CLASS_COUNT, PUBLISHED_CLASS_COUNTS, get_label_column
from ...iras.instrument import resample_to_channels
from ...iras.simulator import simulate
from ...nn import Network
from ...spectra.container import Spectra
from ...spectra.metadata import get_display_names

LAYERS = (93, 16, 16, CLASS_COUNT)
TRAINING_SPECTRA_PER_CLASS = 10
ITERATIONS = 10_000
# The paper gives neither these three values nor the scaling of its inputs. They were chosen to
# minimise the training error.
LEARNING_RATE = 0.15
MOMENTUM = 0.9
RMS_GOAL = 0.02

# The first of these columns that exists holds a user's labels.
LABEL_COLUMNS = ("label", "volk_class", "class")
NO_LABEL = -1
_WEAK_SILICATE_CLASS = 12
_STRONG_SILICATE_CLASS = 6


@dataclass(frozen=True)
class Sample:
    """Spectra on the LRS's channels, with their labels and names."""

    flux: Array  # (n, 93), as from `resample_to_channels`
    label: Array  # (n,), `NO_LABEL` where unknown
    name: Array  # (n,)

    @classmethod
    def from_spectra(cls, spectra: Spectra) -> Self:
        """Resample `spectra`. A spectrum with an invalid channel gets `NO_LABEL`."""
        columns = [name for name in LABEL_COLUMNS if name in spectra.meta.colnames]
        column = columns[0] if columns else LABEL_COLUMNS[0]
        labels = as_real_array(column, get_label_column(spectra.meta, column, NO_LABEL))
        is_valid_label = np.isin(labels, [NO_LABEL, *range(CLASS_COUNT)])
        require_all(column, labels, is_valid_label, "a class from 0 to 16")

        flux = resample_to_channels(spectra)
        labels = np.where(np.isfinite(flux).all(axis=1), labels, NO_LABEL).astype(int)
        return cls(flux, labels, np.array(get_display_names(spectra.meta, len(spectra))))

    @classmethod
    def concatenate(cls, samples: Sequence[Self]) -> Self:
        return cls(
            flux=np.concatenate([sample.flux for sample in samples]),
            label=np.concatenate([sample.label for sample in samples]),
            name=np.concatenate([sample.name for sample in samples]),
        )

    def take(self, rows: Array) -> Sample:
        return Sample(self.flux[rows], self.label[rows], self.name[rows])


class Trial:
    """One run of the protocol: train on a few spectra of each class, and test on the rest.

    Unless `is_simulated`, at most half of each class of `sample` is used for training.

    Attributes
    ----------
    training, test : Sample
        The labelled spectra of `sample`, split in two.
    network : Network
        The network for 17 classes.
    rms_history : ndarray of shape (iterations,)
        The root mean square error of its outputs after each iteration.
    predicted, predicted_merged : ndarray of shape (test spectra,)
        The labels from that network, and from a second one with class 12 merged into class 6.
    """

    def __init__(self, sample: Sample, seed: int, is_simulated: bool) -> None:
        self.training, self.test = _split_sample(sample, seed, is_simulated)
        self.network, self.rms_history = train_network(
            self.training.flux, self.training.label, seed
        )
        self.predicted = classify(self.network, self.test.flux)

        merged_labels = merge_silicate_classes(self.training.label)
        merged_network, _ = train_network(self.training.flux, merged_labels, seed)
        self.predicted_merged = merge_silicate_classes(classify(merged_network, self.test.flux))

    def compute_confusion_matrix(self, is_merged: bool = False) -> Array:
        """Return (17, 17) counts, with a row per true class and a column per predicted one."""
        true_labels = merge_silicate_classes(self.test.label) if is_merged else self.test.label
        predicted = self.predicted_merged if is_merged else self.predicted
        counts = np.zeros((CLASS_COUNT, CLASS_COUNT), int)
        np.add.at(counts, (true_labels, predicted), 1)
        return counts

    def list_misclassified(self) -> Table:
        """Return the name, the true label and the network's label of each misclassified source."""
        table = Table({"name": self.test.name, "label": self.test.label, "network": self.predicted})
        return table[self.predicted != self.test.label]


def _split_sample(sample: Sample, seed: int, is_simulated: bool) -> tuple[Sample, Sample]:
    """Return a random training set, and the other labelled spectra as the test set."""
    rng = np.random.default_rng(seed)
    is_training = np.zeros(len(sample.label), bool)
    for label in range(CLASS_COUNT):
        rows = rng.permutation(np.flatnonzero(sample.label == label))
        training_count = TRAINING_SPECTRA_PER_CLASS
        if not is_simulated:
            training_count = min(training_count, len(rows) // 2)
        is_training[rows[:training_count]] = True
    return sample.take(is_training), sample.take(~is_training & (sample.label != NO_LABEL))


def simulate_sample(seed: int) -> Sample:
    """Return simulated spectra: the paper's test counts, plus a training set, of each class."""
    class_sizes = PUBLISHED_CLASS_COUNTS + TRAINING_SPECTRA_PER_CLASS
    labels = np.repeat(np.arange(CLASS_COUNT), class_sizes)
    return Sample.from_spectra(simulate(len(labels), seed, labels))


def merge_silicate_classes(labels: Array) -> Array:
    """Return `labels` with weak silicate emission (12) replaced by strong emission (6)."""
    return np.where(labels == _WEAK_SILICATE_CLASS, _STRONG_SILICATE_CLASS, labels)


def scale_inputs(flux: Array) -> Array:
    """Centre `flux`, whose rows have a mean of 1, and scale it to a standard deviation near 1."""
    return (3 * (flux - 1)).astype(np.float32)


def train_network(
    flux: Array, labels: Array, seed: int, rms_goal: float = RMS_GOAL
) -> tuple[Network, Array]:
    """Train by backpropagation until the RMS error of the outputs reaches `rms_goal`.

    Return the network, and its RMS error after each iteration.
    """
    network = Network(LAYERS, "sigmoid", seed=seed)
    # The loss is half the sum of a spectrum's squared errors.
    loss_history, _ = network.fit(
        scale_inputs(flux),
        np.eye(CLASS_COUNT)[labels],
        "backprop",
        ITERATIONS,
        learning_rate=LEARNING_RATE,
        momentum=MOMENTUM,
        target_loss=rms_goal**2 * CLASS_COUNT / 2,
    )
    return network, np.sqrt(2 * loss_history / CLASS_COUNT)


def classify(network: Network, flux: Array) -> Array:
    """Return the label of each row of `flux`, or `NO_LABEL` for a row with NaN."""
    outputs = network.predict(scale_inputs(flux))
    return np.where(np.isfinite(outputs).all(axis=1), outputs.argmax(axis=1), NO_LABEL)
