"""Comparing a model's estimates with the labels of a batch."""

from typing import NamedTuple

import numpy as np

from .._utils.validation import Array
from ..model.model import Model
from .batch import Batch


class Comparison(NamedTuple):
    """Estimates and labels with their errors, each (stars, targets) in the targets' units.

    A missing label is NaN. `is_log` has the shape (targets,).
    """

    estimates: Array
    errors: Array
    labels: Array
    label_errors: Array
    is_log: Array

    @property
    def absolute_residuals(self) -> Array:
        """The distance of each estimate from its label, in the target's unit."""
        return np.abs(self.estimates - self.labels)

    @property
    def joint_errors(self) -> Array:
        """The errors of the estimates and of the labels, added in quadrature."""
        return np.hypot(self.errors, self.label_errors)

    @property
    def transformed_residuals(self) -> Array:
        """As `absolute_residuals`, but in the natural logarithm where `is_log` is True."""
        residuals = self.absolute_residuals
        ratios = self.labels[:, self.is_log] / self.estimates[:, self.is_log]
        residuals[:, self.is_log] = abs(np.log(ratios))
        return residuals

    @property
    def normalized_residuals(self) -> Array:
        """The `transformed_residuals`, in units of the joint errors."""
        return (
            self.transformed_residuals
            * np.where(self.is_log, self.estimates, 1)
            / self.joint_errors
        )


def compare_with_labels(model: Model, batch: Batch) -> Comparison:
    """Run a regression model on `batch`, and convert the labels to the targets' units."""
    estimates, errors, _ = model.predict_rows(batch.rows)
    is_log = np.array([target.is_log for target in model.targets])
    labels = batch.labels.astype(np.float64)
    labels[:, is_log] = np.exp(labels[:, is_log])
    variance = 0 if batch.variance is None else batch.variance
    label_errors = np.sqrt(variance) * np.where(is_log, labels, 1)
    if batch.weight is not None:
        labels = np.where(batch.weight > 0, labels, np.nan)
    return Comparison(estimates, errors, labels, label_errors, is_log)


def compute_test_scores(model: Model, batch: Batch) -> dict[str, object]:
    """Return the entries of `Model.scores` that are measured on the test stars in `batch`."""
    if model.classes:
        return _score_classifier(model, batch)
    return _score_regressor(model, batch)


def _score_classifier(model: Model, batch: Batch) -> dict[str, object]:
    """Return the accuracy, the mean stated probability, and [correct, total] for each class."""
    probabilities, _, _ = model.predict_rows(batch.rows)
    star_count = len(probabilities)
    is_correct = batch.labels[np.arange(star_count), probabilities.argmax(axis=1)] > 0
    recalls = [
        [int(is_correct[is_member].sum()), int(is_member.sum())] for is_member in batch.labels.T > 0
    ]
    return {
        "stars": star_count,
        "accuracy": float(is_correct.mean()),
        "probability": float(probabilities.max(axis=1).mean()),
        "recalls": recalls,
    }


def _score_regressor(model: Model, batch: Batch) -> dict[str, object]:
    """Return each target's mean absolute error, and the fraction of labels within the error."""
    comparison = compare_with_labels(model, batch)
    residuals = comparison.absolute_residuals
    is_covered = residuals <= comparison.joint_errors
    target_scores = {}
    for index, target in enumerate(model.targets):
        is_known = np.isfinite(residuals[:, index])
        if is_known.any():
            target_scores[target.name] = {
                "error": float(residuals[is_known, index].mean()),
                "coverage": float(is_covered[is_known, index].mean()),
            }
    return {"stars": len(residuals), "targets": target_scores}
