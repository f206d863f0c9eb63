"""Scaling rows to a level of 1, where a row's level is the mean of its absolute values."""

import numpy as np

from ..._utils.validation import Array
from ...model.inputs import InputArrays


def normalize_level(rows: InputArrays) -> InputArrays:
    """Return the values and errors of each row divided by its level, as float32."""
    level = np.abs(rows.values).mean(axis=1, keepdims=True)
    values = (rows.values / level).astype(np.float32, copy=False)
    if rows.errors is None:
        return InputArrays(values)
    return InputArrays(values, (rows.errors / level).astype(np.float32, copy=False))


def normalize_flux(flux: Array) -> Array:
    """Return each row of `flux`, (rows, samples), divided by its level, as float32."""
    return normalize_level(InputArrays(flux)).values


def multiply_by_exp(rows: InputArrays, log_factor: Array) -> InputArrays:
    """Multiply the values and errors by exp(`log_factor`), and return them at a level of 1."""
    factor = np.exp(log_factor)
    errors = None if rows.errors is None else rows.errors * factor
    return normalize_level(InputArrays(rows.values * factor, errors))
