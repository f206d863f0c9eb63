"""Standardising the columns of a network's inputs and targets."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from .._utils.validation import Array

_REWEIGHTING_PASSES = 12
# Relative to its largest magnitude, a column that varies by less than this is constant up to
# rounding errors.
_FLOAT32_TOLERANCE = 3e-7
_FLOAT64_TOLERANCE = 1e-12
_MIN_WEIGHTED_STD_RATIO = 1e-4  # of the weighted to the unweighted standard deviation


@dataclass(frozen=True)
class Scaling:
    """The map ``(values - offset) / scale``, to a mean of 0 and a standard deviation of 1.

    `offset` and `scale` are float64, with shape (columns,). A column that was constant has a scale
    of 0, and maps to 0 whatever its later values.
    """

    offset: Array
    scale: Array

    @classmethod
    def make_identity(cls, column_count: int) -> Self:
        """Return the scaling that leaves `column_count` columns unchanged."""
        return cls(np.zeros(column_count), np.ones(column_count))

    @classmethod
    def from_values(
        cls, values: Array, weight: Array | None = None, variance: Array | None = None
    ) -> Self:
        """Return the scaling that standardises `values`, of shape (rows, columns).

        `weight` and `variance` have the same shape. Values of weight 0 are left out, and those with
        a large variance are downweighted.
        """
        # Dividing by the peak first keeps the squares of tiny fluxes from underflowing.
        relative_values = np.array(values, dtype=np.float64, order="C")
        peak = np.maximum(relative_values.max(axis=0), -relative_values.min(axis=0))
        peak[peak == 0] = 1
        relative_values /= peak

        # A column without any positive weight uses all rows, so that its statistics are defined.
        is_used = np.True_ if weight is None else (weight > 0) | ~weight.any(axis=0)
        mean = relative_values.mean(axis=0, where=is_used)
        std = relative_values.std(axis=0, where=is_used)
        if variance is not None:
            relative_errors = np.sqrt(variance, dtype=np.float64) / peak
            mean, std = _compute_weighted_moments(relative_values, relative_errors, is_used, std)

        is_single_precision = values.dtype.kind == "f" and values.itemsize <= 4
        tolerance = _FLOAT32_TOLERANCE if is_single_precision else _FLOAT64_TOLERANCE
        return cls(offset=mean * peak, scale=np.where(std < tolerance, 0, std) * peak)

    @property
    def divisor(self) -> Array:
        """`scale`, with infinity in place of 0, so that a constant column divides to 0."""
        return np.where(self.scale > 0, self.scale, np.inf)

    def apply(self, values: Array) -> Array:
        """Return `values`, (rows, columns), standardised and as float32."""
        if values.dtype == np.float32 and (self.scale == 1).all() and not self.offset.any():
            return values  # the identity needs no copy
        with np.errstate(over="ignore", invalid="ignore"):
            scaled = np.subtract(values, self.offset, order="C")
            scaled /= self.divisor
            return scaled.astype(np.float32)

    def invert(self, scaled: Array) -> Array:
        """Return the standardised values `scaled` in their original units."""
        return scaled * self.scale + self.offset


def _compute_weighted_moments(
    values: Array, errors: Array, is_used: Array | np.bool, unweighted_std: Array
) -> tuple[Array, Array]:
    """Return the mean and standard deviation of each column, downweighting uncertain values.

    The weight of a value depends on its error compared with the standard deviation, so the two are
    iterated, starting from `unweighted_std`.
    """
    std = unweighted_std
    for _ in range(_REWEIGHTING_PASSES):
        total_error = np.where(is_used, np.hypot(errors, std + 1e-15), np.inf)  # never 0
        weights = (total_error.min(axis=0) / total_error) ** 4
        mean = np.average(values, axis=0, weights=weights)
        std = np.sqrt(np.average((values - mean) ** 2, axis=0, weights=weights))
    # A single exact value among noisy ones takes all the weight, which would give a deviation of 0.
    return mean, np.maximum(std, _MIN_WEIGHTED_STD_RATIO * unweighted_std)
