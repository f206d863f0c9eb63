"""Turning a user's label columns into targets or classes.

This is the only module of the trainer that gives a meaning to a column's name.
"""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Column, Table

from .._utils.validation import Array, as_real_array, check_choice, check_number, require_all
from ..model.labels import find_infinite_errors, read_numeric_labels, reject_missing_markers
from ..model.targets import Classes, Target
from ..spectra.atmospheres import LABELS
from ..spectra.metadata import find_column
from ..synthetic.model_error import SYSTEMATIC_ERRORS
from ..tables.label_cells import find_ambiguous_cells, find_measurement_cells, find_missing_cells
from ..tables.text_cells import quote_cell
from .recipe import ErrorFloor

MIN_STAR_COUNT = 20
_MAX_CLASS_COUNT = 1000
_MIN_RELATIVE_RANGE = 1e-3  # of a target's labels, as a fraction of their median
_RESULT_SUFFIXES = ("_error", "_low", "_high")
_NON_NEGATIVE_NAMES = ("ebv", "av", "a0")
# `SYSTEMATIC_ERRORS` was measured with the field prior. Without it, multiply by this factor.
_MODEL_ERROR_FACTOR = 1.15

_INSPECTED_CELL_COUNT = 1000  # of a column of Python objects


class Labels(NamedTuple):
    """The outputs of a model, and the labels of all spectra in the form that `Batch` has."""

    outputs: tuple[Target, ...] | Classes
    values: Array
    weight: Array
    variance: Array | None


class _TargetColumn(NamedTuple):
    """One target, and its column of each array in `Labels`."""

    target: Target
    values: Array
    weight: Array
    variance: Array


def parse_labels(meta: Table, names: Sequence[str], task: str | None) -> Labels:
    """Return the columns `names` of `meta` as labels.

    `task` is "regress" or "classify", or None to infer it from the types of the columns.
    """
    _check_target_names(names)
    columns = {name: get_label_column(meta, name) for name in names}
    if task is None:
        tasks = {_infer_task(name, column) for name, column in columns.items()}
        if len(tasks) > 1:
            raise ValueError(
                f"targets mixes numbers and classes in {list(names)}; train one model for each"
            )
        task = tasks.pop()
    if check_choice("task", task, ("regress", "classify")) == "classify":
        if len(names) > 1:
            raise ValueError(f"a classifier has one target, not {len(names)}: {list(names)}")
        return _parse_classes(meta, names[0])

    parsed_columns = [_parse_target(meta, name) for name in names]
    variance = np.column_stack([column.variance for column in parsed_columns])
    return Labels(
        outputs=tuple(column.target for column in parsed_columns),
        values=np.column_stack([column.values for column in parsed_columns]),
        weight=np.column_stack([column.weight for column in parsed_columns]),
        variance=variance if variance.any() else None,
    )


def get_label_column(meta: Table, name: str) -> Column:
    """Return the column `name` of `meta`, in any letter case. Raise ValueError if there is none."""
    column_name = find_column(meta, name)
    if column_name is None:
        raise ValueError(f"the spectra have no label {name!r}, only: {', '.join(meta.colnames)}")
    return meta[column_name]


def _check_target_names(names: Sequence[str]) -> None:
    """Raise ValueError unless `names` are distinct, and so are their result columns."""
    if not names or len(set(names)) < len(names):
        raise ValueError(f"targets must name one column or more, each once, not {list(names)}")
    for name, suffix in product(names, _RESULT_SUFFIXES):
        if f"{name}{suffix}" in names:
            raise ValueError(
                f"{name}{suffix} cannot be a target: a result column of {name} has that name"
            )


def _infer_task(name: str, column: Column) -> str:
    """Return "regress" for a column of floats, and "classify" for text or booleans."""
    kind = column.dtype.kind
    if kind in "iu":
        raise ValueError(
            f"{name} holds integers, which could be quantities or classes: "
            'give task="regress" or task="classify" (--task in a command)'
        )
    if kind == "f" or (kind == "O" and _has_float_objects(name, column)):
        return "regress"
    values, is_known = _read_class_values(column)
    if values.dtype.kind == "U":
        _check_class_names(name, set(values[is_known].tolist()))
    return "classify"


def _has_float_objects(name: str, column: Column) -> bool:
    """Return whether a column of Python objects has floats, and converts to real numbers."""
    if not any(isinstance(cell, float) for cell in column[:_INSPECTED_CELL_COUNT]):
        return False
    try:
        as_real_array(name, column)
    except TypeError:
        return False
    return True


def _check_class_names(name: str, texts: set[str]) -> None:
    """Raise ValueError if the distinct `texts` of a column may be numbers or missing values."""
    if measurements := find_measurement_cells(texts):
        raise ValueError(
            f"{name} holds numbers as text, such as {quote_cell(measurements[0])}: make them "
            'floats, without notes, or give task="classify" (--task in a command)'
        )
    if ambiguous_names := find_ambiguous_cells(texts):
        raise ValueError(
            f"{name} holds {quote_cell(ambiguous_names[0])}, which could be a class or a missing "
            'value: leave those cells empty, or give task="classify" (--task in a command) to '
            "learn it as a class"
        )


def _parse_target(meta: Table, name: str) -> _TargetColumn:
    """Return the target for the column `name`. A missing label gets a weight of 0."""
    column = get_label_column(meta, name)
    values = read_numeric_labels(meta, name).astype(np.float64)
    if name == "flags":
        raise ValueError("flags cannot be a target: a result column has that name")
    errors = _read_label_errors(meta, name)
    is_known = np.isfinite(values)
    require_all(f"{name}_error", errors, ~(errors < 0) | ~is_known, "non-negative")
    if is_known.sum() < MIN_STAR_COUNT:
        raise ValueError(
            f"training needs {MIN_STAR_COUNT} stars with a {name}, but has {is_known.sum()}"
        )
    reject_missing_markers(name, values)
    low, median, high = np.quantile(values[is_known], [0, 0.5, 1])
    _check_label_range(name, low, median, high)

    stated_errors = errors[is_known & np.isfinite(errors)]
    typical_error = np.median(stated_errors) if len(stated_errors) else 0
    errors = np.where(is_known, np.nan_to_num(errors, nan=typical_error), 0)
    values = np.where(is_known, values, median)
    is_log = _is_log_distributed(low, median, high)
    if is_log:
        errors = errors / values
        values = np.log(values)

    target = Target(name, str(column.unit or ""), is_log)
    if name.lower() in _NON_NEGATIVE_NAMES:
        target = target.mark_non_negative()
    return _TargetColumn(target, values, is_known.astype(float), errors**2)


def _read_label_errors(meta: Table, name: str) -> Array:
    """Return the column `<name>_error` in the unit of the column `name`, or zeros without one."""
    if find_column(meta, f"{name}_error") is None:
        return np.zeros(len(meta))
    error_column = get_label_column(meta, f"{name}_error")
    errors = as_real_array(f"{name}_error", error_column).astype(np.float64)
    unit = get_label_column(meta, name).unit
    if error_column.unit and unit and error_column.unit != unit:
        # The error of a logarithmic quantity, such as dex(cm/s²), is in plain dex.
        errors *= error_column.unit.to(getattr(unit, "function_unit", unit))
    return errors


def _check_label_range(name: str, low: float, median: float, high: float) -> None:
    if low == high:
        raise ValueError(f"{name} is {low:g} for every star, so there is nothing to learn")
    if high - low < _MIN_RELATIVE_RANGE * abs(median):
        raise ValueError(
            f"{name} spans only {high - low:g} around {median:g}, too little for estimates in "
            "single precision; subtract a constant"
        )


def _is_log_distributed(low: float, median: float, high: float) -> bool:
    """Return whether to learn the logarithm of a label, as for Teff, whose errors grow with it."""
    spans_large_factor = low > 0 and high > 4 * low
    is_near_geometric_mean = median**2 < 4 * low * high
    is_below_midpoint = 2 * median < 0.8 * (low + high)
    return bool(spans_large_factor and is_near_geometric_mean and is_below_midpoint)


def _parse_classes(meta: Table, name: str) -> Labels:
    """Return the distinct values of the column `name` as classes, with one-hot labels."""
    values, is_known = _read_class_values(get_label_column(meta, name))
    is_known &= ~find_infinite_errors(meta, name)
    class_labels = np.unique(values[is_known])
    if class_labels.dtype.kind in "if" and (class_labels < 0).any():
        reject_missing_markers(name, class_labels)
    if is_known.sum() < MIN_STAR_COUNT or not 2 <= len(class_labels) <= _MAX_CLASS_COUNT:
        raise ValueError(
            f"a classifier needs {MIN_STAR_COUNT} stars in 2 to {_MAX_CLASS_COUNT} classes, "
            f"but {name} has {is_known.sum()} in {len(class_labels)}, "
            f"and {np.sum(~is_known)} missing values"
        )
    one_hot = (values[:, None] == class_labels) & is_known[:, None]
    return Labels(
        outputs=Classes(tuple(class_labels.tolist()), column=name),
        values=one_hot.astype(np.float32),
        weight=is_known[:, None].astype(float),
        variance=None,
    )


def _read_class_values(column: Column) -> tuple[Array, Array]:
    """Return the cells, with objects and bytes as stripped text, and a mask of the known ones."""
    values = np.asarray(column)
    is_known = ~np.ma.getmaskarray(column)
    if values.dtype.kind in "OST":
        # None, NaN and pandas.NA become text that spells a missing value.
        texts = [cell.decode() if isinstance(cell, bytes) else str(cell) for cell in values]
        values = np.array(texts, str)
    if values.dtype.kind == "U":
        values = np.strings.strip(values)
        is_known &= ~np.isin(values, list(find_missing_cells(set(values[is_known].tolist()))))
    elif values.dtype.kind == "f":
        is_known &= np.isfinite(values)
    return values, is_known


def apply_class_weight(labels: Labels, class_weight: str | Mapping[Any, float]) -> Labels:
    """Multiply each star's weight by that of its class, and rescale the weights to a mean of 1."""
    if not isinstance(labels.outputs, Classes):
        names = [target.name for target in labels.outputs]
        raise ValueError(f"class_weight needs a target that holds classes, but {names} are numbers")
    if isinstance(class_weight, Mapping):
        factors = _parse_class_weights(class_weight, labels.outputs)
    else:
        check_choice("class_weight", class_weight, ("balanced",))
        factors = 1 / labels.values.sum(axis=0)
    weight = labels.weight * (labels.values @ factors)[:, None]
    return labels._replace(weight=weight / weight[weight > 0].mean())


def _parse_class_weights(class_weight: Mapping[Any, float], classes: Classes) -> Array:
    """Return the weight of each class, which is 1 unless `class_weight` gives it."""
    for label in class_weight:
        if label not in classes.labels:
            raise ValueError(
                f"class_weight names {label!r}, which is not one of the classes {classes.labels}"
            )
    weights = [
        check_number(f"class_weight[{label!r}]", class_weight.get(label, 1), 1e-6, 1e6)
        for label in classes.labels
    ]
    return np.array(weights)


def get_atmospheric_labels(meta: Table, row_count: int) -> Array:
    """Return Teff, log g and [M/H], whether or not they are targets: (rows, 3), NaN if unknown."""
    labels = np.full((row_count, len(LABELS)), np.nan)
    for index, name in enumerate(LABELS):
        if find_column(meta, name) is None:
            continue
        column = get_label_column(meta, name)
        if column.dtype.kind in "fiu" and column.ndim == 1:
            labels[:, index] = read_numeric_labels(meta, name)
    return labels


def has_reddening_label(meta: Table) -> bool:
    """Return whether `meta` states E(B-V), so that training must not add any dust."""
    return find_column(meta, "ebv") is not None


def get_model_error_floors(outputs: tuple[Target, ...] | Classes) -> dict[str, ErrorFloor]:
    """Return the error floors, by target name, of a model that is trained on model atmospheres."""
    if isinstance(outputs, Classes):
        return {}
    teff, logg, mh, ebv = (_MODEL_ERROR_FACTOR * size for size in SYSTEMATIC_ERRORS)
    floors = {
        "teff": ErrorFloor(teff, is_relative=True),
        "logg": ErrorFloor(logg),
        "mh": ErrorFloor(mh),
        "ebv": ErrorFloor(ebv),
    }
    names = [target.name for target in outputs]
    return {name: floors[name.lower()] for name in names if name.lower() in floors}
