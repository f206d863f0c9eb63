"""Rows of model input with their labels."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .._utils.validation import Array
from ..model.inputs import InputArrays
from .augmentation import Augmentation


class Batch(NamedTuple):
    """Labelled examples.

    Attributes
    ----------
    rows : InputArrays
        The model input, of shape (rows, columns).
    labels : ndarray of shape (rows, outputs)
        The value of each target, or its natural logarithm if `Target.is_log`. For a classifier,
        the likelihood of each class: 1 if the row may belong to it.
    weight : ndarray of shape (rows, outputs) or (rows,), optional
        The weight of each label in the loss. A weight of 0 marks a missing label.
    variance : ndarray of shape (rows, outputs), optional
        The variance of each label.
    """

    rows: InputArrays
    labels: Array
    weight: Array | None = None
    variance: Array | None = None

    def take(self, index: Array | slice) -> Batch:
        """Return the examples that `index` selects."""
        return Batch(
            rows=self.rows.take(index),
            labels=self.labels[index],
            weight=None if self.weight is None else self.weight[index],
            variance=None if self.variance is None else self.variance[index],
        )

    def replace_rows(self, rows: InputArrays) -> Batch:
        """Return the same labels with other `rows`."""
        return self._replace(rows=rows)

    def augment(self, augmentations: Sequence[Augmentation], rng: Generator) -> Batch:
        """Return the same labels, with the `augmentations` applied to the rows in order."""
        rows = self.rows
        for augmentation in augmentations:
            rows = augmentation(rows, rng)
        return self.replace_rows(rows)


def concatenate_rows(parts: Sequence[InputArrays]) -> InputArrays:
    """Stack unmasked rows. If only some parts have errors, the others get 0, meaning unknown."""
    if len(parts) == 1:
        return parts[0]
    values = np.concatenate([part.values for part in parts])
    if all(part.errors is None for part in parts):
        return InputArrays(values)
    errors = [np.zeros_like(part.values) if part.errors is None else part.errors for part in parts]
    return InputArrays(values, np.concatenate(errors))


def concatenate_batches(batches: Sequence[Batch]) -> Batch:
    """Stack batches. Either all or none of them must have weights, and likewise variances."""
    if len(batches) == 1:
        return batches[0]
    return Batch(
        rows=concatenate_rows([batch.rows for batch in batches]),
        labels=np.concatenate([batch.labels for batch in batches]),
        weight=_concatenate_optional([batch.weight for batch in batches]),
        variance=_concatenate_optional([batch.variance for batch in batches]),
    )


def _concatenate_optional(arrays: Sequence[Array | None]) -> Array | None:
    present = [array for array in arrays if array is not None]
    assert len(present) in (0, len(arrays))
    return np.concatenate(present) if present else None
