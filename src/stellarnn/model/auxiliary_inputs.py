"""Auxiliary inputs: columns of ``meta``, such as a parallax, that a model uses with a spectrum."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._utils.validation import Array, as_real_array
from ..spectra.metadata import find_column


@dataclass(frozen=True)
class AuxiliaryInput:
    """One column of a model's input that comes from ``meta``. It is NaN for a star that lacks it.

    Attributes
    ----------
    name : str
        The name of the column.
    unit : str
        The unit that the model was trained in, or "" for none.
    is_magnitude : bool
        Whether the value is a magnitude. The model uses a magnitude only as a colour relative to
        the spectrum, so the flux must then be on its absolute scale.
    """

    name: str
    unit: str
    is_magnitude: bool = False

    @classmethod
    def from_meta(cls, meta: Table, name: str) -> Self:
        """Return the input for the column `name` of a training set, in the column's unit.

        Raises ValueError if `meta` has no such column, or if the column is constant.
        """
        column_name = find_column(meta, name)
        if column_name is None:
            raise ValueError(
                f"the spectra have no input {name!r}, only: {', '.join(meta.colnames)}"
            )
        auxiliary_input = cls(name, str(meta[column_name].unit or ""))
        values = auxiliary_input.get_values(meta, len(meta))
        distinct_count = len(np.unique(values[np.isfinite(values)]))
        if distinct_count < 2:
            raise ValueError(
                f"the input {name} needs two different values or more, but has {distinct_count}"
            )
        return auxiliary_input

    def get_values(self, meta: Table, row_count: int) -> Array:
        """Return the float64 values, (`row_count`,), in `unit` and with NaN where missing.

        `row_count` is needed because a `meta` without columns has no length.
        """
        column_name = find_column(meta, self.name)
        if column_name is None:
            return np.full(row_count, np.nan)
        column = meta[column_name]
        values = as_real_array(self.name, column).astype(np.float64)
        if values.ndim != 1:
            raise ValueError(
                f"the input {self.name} must be one number for each star, "
                f"but has the shape {values.shape}"
            )
        if not column.unit or not self.unit or str(column.unit) == self.unit:
            return values
        model_unit = u.Unit(self.unit, parse_strict="silent")
        if not column.unit.is_equivalent(model_unit):
            raise ValueError(f"the input {self.name} must be in {self.unit}, not in {column.unit}")
        return column.unit.to(model_unit, values)


def get_auxiliary_values(inputs: Sequence[AuxiliaryInput], meta: Table, row_count: int) -> Array:
    """Return the values of `inputs` in `meta`, with shape (`row_count`, inputs)."""
    columns = [auxiliary_input.get_values(meta, row_count) for auxiliary_input in inputs]
    return np.reshape(columns, (len(inputs), row_count)).T


@dataclass(frozen=True)
class AuxiliaryInputCheck:
    """Two tests of whether a star's auxiliary inputs are consistent with its spectrum.

    If an input is far outside the training range, like a marker of -9999, the star's inputs are
    ignored and it gets `Flag.INCOMPLETE`. If the inputs move the result far from that of the
    spectrum alone, as those of another star would, it gets `Flag.AMBIGUOUS`.

    Attributes
    ----------
    missing : ndarray of shape (2 * inputs,)
        The features `FeatureLayout.auxiliary` of a star without any auxiliary input.
    low, high : ndarray of shape (inputs,)
        The bounds of the features `FeatureLayout.auxiliary_values`.
    max_shift : ndarray of shape (outputs,)
        How far the inputs may move the committee's mean, in units of its standard deviation
        without them. For a class, the probability is used as the variance.
    """

    missing: Array
    low: Array
    high: Array
    max_shift: Array
