"""Building the table that `Model.predict` returns from the arrays that the kernel computes."""

from collections.abc import Collection, Sequence
from functools import cache
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._utils.validation import Array
from .._utils.version import __version__
from ..spectra.metadata import find_column
from ..tables.identifiers import find_identifiers
from .targets import Classes, ClassLabel, Target

_MAX_NAME_LENGTH = 60  # so that the name of the model fits in one FITS header card
# The value under the mask of a label column, by dtype kind. Numeric labels get -1.
_MASKED_LABEL_VALUES = {"U": "", "b": False}


class PredictionArrays(NamedTuple):
    """The results of a model for a batch of stars.

    Attributes
    ----------
    values : float32 ndarray of shape (stars, outputs)
        The estimates, or the probability of each class.
    errors : float32 ndarray of shape (stars, outputs)
        The error of each estimate.
    flags : int32 ndarray of shape (stars,)
        The bits of `Flag`.
    """

    values: Array
    errors: Array
    flags: Array


@np.errstate(over="ignore")  # a spectrum that is not a star can have an arbitrarily large error
def build_target_columns(
    targets: Sequence[Target], predictions: PredictionArrays, interval: float | None
) -> dict[str, Array]:
    """Return the float64 columns ``<target>`` and ``<target>_error`` of each of `targets`.

    If `interval`, a probability, is given, ``<target>_low`` and ``<target>_high`` follow.
    """
    values_by_target = predictions.values.T.astype(np.float64, order="C")
    errors_by_target = predictions.errors.T.astype(np.float64, order="C")
    columns = {}
    for target, value, error in zip(targets, values_by_target, errors_by_target, strict=True):
        arrays_by_suffix = {"": value, "_error": error}
        if interval is not None:
            half_width = target.compute_half_width(interval)  # in units of the error
            arrays_by_suffix["_low"] = _compute_interval_limit(target, value, -half_width * error)
            arrays_by_suffix["_high"] = _compute_interval_limit(target, value, half_width * error)
        unit = _parse_column_unit(target.unit)
        for suffix, array in arrays_by_suffix.items():
            columns[target.name + suffix] = array if unit is None else array << unit
    return columns


def _compute_interval_limit(target: Target, value: Array, offset: Array) -> Array:
    """Return `value` shifted by `offset`, in the logarithm if `target` is logarithmic."""
    limit = value * np.exp(offset / value) if target.is_log else value + offset
    return np.maximum(limit, target.low) if target.is_non_negative else limit


@cache
def _parse_column_unit(unit_text: str) -> u.UnitBase | None:
    """Return the unit of the result columns of a target, or None if it is dimensionless."""
    unit = u.Unit(unit_text, parse_strict="silent")
    if unit == "":
        return None
    # The error of a quantity in dex(cm / s2) is in plain dex, so all its columns use that.
    return getattr(unit, "function_unit", unit)


def build_class_columns(classes: Classes, probabilities: Array) -> dict[str, Array]:
    """Return the columns ``label``, ``description``, ``probability`` and ``runner_up``.

    `probabilities` has shape (stars, classes). It is overwritten, to save a copy. The labels of a
    star whose probabilities are NaN are masked.
    """
    row_indices = np.arange(len(probabilities))
    best_indices = probabilities.argmax(axis=1)
    best_probability = probabilities[row_indices, best_indices].astype(np.float64)
    is_unusable = np.isnan(best_probability)
    probabilities[row_indices, best_indices] = -1
    runner_up_indices = probabilities.argmax(axis=1)

    columns = {"label": _build_label_column(classes.labels, best_indices, is_unusable)}
    if classes.descriptions:
        columns["description"] = _build_label_column(
            classes.descriptions, best_indices, is_unusable
        )
    columns["probability"] = best_probability
    columns["runner_up"] = _build_label_column(classes.labels, runner_up_indices, is_unusable)
    return columns


def _build_label_column(labels: Sequence[ClassLabel], indices: Array, mask: Array) -> Array:
    """Return ``labels[indices]``, as a `MaskedColumn` if any element of `mask` is true."""
    column = np.array(labels)[indices]
    if not mask.any():
        return column
    column[mask] = _MASKED_LABEL_VALUES.get(column.dtype.kind, -1)
    return MaskedColumn(column, mask=mask, fill_value=column[mask][0])


def copy_input_columns(
    meta: Table, keep: str | Sequence[str] | None, result_names: Collection[str]
) -> dict[str, Column]:
    """Return copies of the identifier columns of `meta`, and of the columns named by `keep`.

    A name that matches one of `result_names`, ignoring case, gets the suffix ``_input``.
    """
    names = find_identifiers(meta.colnames)
    requested_names = [keep] if isinstance(keep, str) else keep or ()
    for requested_name in requested_names:
        name = find_column(meta, requested_name)
        if name is None:
            raise ValueError(
                f"there is no column {requested_name} to keep, only: {', '.join(meta.colnames)}"
            )
        names.append(name)

    reserved_names = {name.lower() for name in result_names}
    columns = {}
    for name in names:
        output_name = f"{name}_input" if name.lower() in reserved_names else name
        columns[output_name] = meta[name].copy()
    return columns


def build_provenance(model_name: str, checksum: str) -> dict[str, str]:
    """Return the ``meta`` of a results table, which records the model and the package version."""
    escaped_name = ascii(model_name)[1:-1]  # FITS headers are ASCII; the slice drops the quotes
    return {"MODEL": escaped_name[:_MAX_NAME_LENGTH], "SHA256": checksum, "VERSION": __version__}
