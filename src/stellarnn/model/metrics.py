"""Scoring a model's results against known labels."""

import numpy as np
from astropy.table import Column, QTable, Table

from .._utils.validation import Array, as_real_array
from ..spectra.metadata import find_column
from .labels import (
    find_infinite_errors,
    get_text_values,
    read_numeric_labels,
    reject_missing_markers,
)
from .model import Model
from .targets import Classes, Target


def compute_scores(model: Model, results: QTable, meta: Table) -> QTable:
    """Return the table of `Model.evaluate` for `results`, and the labels of its rows in `meta`."""
    if model.classes:
        return _score_classes(model.classes, results, meta)
    target_scores = [_score_target(target, results, meta) for target in model.targets]
    rows = [scores for scores in target_scores if scores is not None]
    if not rows:
        names = ", ".join(target.name for target in model.targets)
        raise ValueError(f"no usable spectrum has a label to compare with: {names}")
    return QTable(rows=rows, meta=results.meta)


def _score_target(target: Target, results: QTable, meta: Table) -> dict[str, object] | None:
    """Return the row of scores of `target`, or None if no star has both an estimate and a label."""
    column_name = find_column(meta, target.name)
    if column_name is None:
        return None
    labels = read_numeric_labels(meta, column_name)
    reject_missing_markers(column_name, labels)
    estimates = results[target.name]
    label_unit = meta[column_name].unit
    if label_unit and hasattr(estimates, "unit") and label_unit.is_equivalent(estimates.unit):
        labels = label_unit.to(estimates.unit, labels)

    residuals = np.asarray(estimates) - labels
    is_scored = np.isfinite(residuals)
    if not is_scored.any():
        return None
    residuals = residuals[is_scored]
    stated_errors = np.asarray(results[f"{target.name}_error"])[is_scored]
    return {
        "target": target.name,
        "error": abs(residuals).mean(),
        "bias": np.median(residuals),
        "coverage": np.mean(abs(residuals) <= stated_errors),
        "count": is_scored.sum(),
        "unit": target.unit,
    }


def _score_classes(classes: Classes, results: QTable, meta: Table) -> QTable:
    """Return the count, precision and recall of each class, among the stars of known class."""
    labels = np.array(classes.labels)
    expected_name = classes.column or "label"
    column_name = find_column(meta, expected_name)
    if column_name is None:
        raise ValueError(f"meta needs a column {expected_name} with the true classes")
    is_true_class = _encode_one_hot(meta[column_name], labels)
    is_true_class[find_infinite_errors(meta, column_name)] = False
    if not is_true_class.any():
        raise ValueError(
            f"no spectrum's {column_name} is one of the model's classes, such as {labels[0]}"
        )

    has_known_class = is_true_class.any(axis=1, keepdims=True)
    is_predicted_class = _encode_one_hot(results["label"], labels) & has_known_class
    correct_count = (is_true_class & is_predicted_class).sum(axis=0)
    true_count = is_true_class.sum(axis=0)
    with np.errstate(invalid="ignore"):  # a class without stars scores NaN
        precision = correct_count / is_predicted_class.sum(axis=0)
        recall = correct_count / true_count
    columns = {"label": labels, "count": true_count, "precision": precision, "recall": recall}
    return QTable(columns, meta=results.meta)


def _encode_one_hot(column: Column, labels: Array) -> Array:
    """Return whether each cell of `column` equals each of `labels`, with shape (stars, classes).

    They are compared as numbers if both are numeric, and otherwise as text.
    """
    if labels.dtype.kind in "iuf" and column.dtype.kind in "iuf":
        return as_real_array("a class", column)[:, None] == labels
    return get_text_values(column)[:, None] == labels.astype(str)
