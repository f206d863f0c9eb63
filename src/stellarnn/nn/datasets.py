"""Validating the training examples of a network, and converting them for the kernels."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import ArrayLike

from .._utils.validation import (
    Array,
    as_contiguous,
    as_finite_float32,
    as_real_array,
    check_matrix,
    require_all,
    require_finite,
)

CLASSIFYING_LOSSES = ("cross_entropy", "partial_label")
VARIANCE_LOSSES = ("gaussian", "laplace")  # the network also outputs a log variance per target

# Examples as users pass them: (X, Y), optionally followed by weight and variance.
type ExampleTuple = tuple[Any, ...]


class Examples(NamedTuple):
    """Inputs with their labels, in shapes that `check_examples` has validated.

    Attributes
    ----------
    X : ndarray of shape (rows, inputs)
    Y : ndarray of shape (rows, targets)
    weight, variance : ndarray of shape (rows, targets) or None
        The weight and the variance of each label.
    """

    X: Array
    Y: Array
    weight: Array | None
    variance: Array | None

    def as_contiguous(self) -> Examples:
        """Return the examples in the kernels' memory layout. X and Y may still be non-finite."""
        return Examples(
            X=as_contiguous(self.X),
            Y=as_contiguous(self.Y),
            weight=_as_optional_float32("weight", self.weight),
            variance=_as_optional_float32("variance", self.variance),
        )

    def as_finite_float32(self, prefix: str = "") -> Examples:
        """Return the examples as float32, or raise ValueError for a value that is not finite.

        `prefix` precedes the name of the array in the error message.
        """
        return Examples(
            X=as_finite_float32(f"{prefix}X", self.X),
            Y=as_finite_float32(f"{prefix}Y", self.Y),
            weight=_as_optional_float32(f"{prefix}weight", self.weight),
            variance=_as_optional_float32(f"{prefix}variance", self.variance),
        )


def check_examples(
    X: ArrayLike,
    Y: ArrayLike,
    weight: ArrayLike | None = None,
    variance: ArrayLike | None = None,
    *,
    loss: str,
    input_count: int | None = None,
    target_count: int | None = None,
    prefix: str = "",
) -> Examples:
    """Return the examples for a network with this `loss`, or raise ValueError.

    `input_count` and `target_count` are the required numbers of columns of `X` and `Y`, if any.
    `prefix` precedes the name of an array in error messages. `X` and `Y` are not checked for being
    finite, because that takes a pass over the data that some callers can avoid.
    """
    X = check_matrix(f"{prefix}X", X, input_count)
    if len(X) == 0:
        raise ValueError(f"{prefix}X has no rows")
    if target_count in (1, None):
        Y = _as_columns("Y", Y)
    Y = check_matrix(f"{prefix}Y", Y, target_count, len(X))
    if weight is not None:
        weight = _broadcast_to_labels(f"{prefix}weight", weight, Y.shape)
        Y = np.where(weight > 0, Y, 0)  # a missing label may be NaN
    if variance is not None:
        variance = _broadcast_to_labels(f"{prefix}variance", variance, Y.shape, weight)
    if loss in CLASSIFYING_LOSSES:
        # `~(Y < 0)` accepts NaN, which the check for finite values reports with a better message.
        require_all(f"{prefix}Y", Y, ~(Y < 0), f"non-negative for the loss {loss!r}")
    return Examples(X, Y, weight, variance)


def check_validation(
    validation: ExampleTuple, *, loss: str, input_count: int, target_count: int
) -> Examples:
    """Return the argument ``validation`` of a training method as `check_examples` does."""
    if not isinstance(validation, tuple | list) or not 2 <= len(validation) <= 4:
        raise TypeError("validation must be (X, Y), optionally followed by weight and variance")
    if any(array is None for array in validation[:2]):
        raise TypeError("validation must start with X and Y, not with None")
    return check_examples(
        *validation,
        loss=loss,
        input_count=input_count,
        target_count=target_count,
        prefix="validation ",
    )


def _broadcast_to_labels(
    name: str, values: ArrayLike, label_shape: tuple[int, ...], weight: Array | None = None
) -> Array:
    """Return the non-negative `values` broadcast to `label_shape`, and 0 where `weight` is 0.

    `values` is a scalar, or has one value per row or per label.
    """
    array = _as_columns(name, values)
    try:
        array = np.broadcast_to(array, label_shape)
    except ValueError:
        raise ValueError(
            f"{name} must have one value per row, or the shape of Y, {label_shape}, "
            f"not {np.shape(values)}"
        ) from None
    if weight is not None:
        array = np.where(weight > 0, array, 0)
    require_finite(name, array)
    require_all(name, array, array >= 0, "non-negative")
    return array


def _as_columns(name: str, values: ArrayLike) -> Array:
    """Return `values` as an array, in which a 1-D input becomes one column."""
    array = as_real_array(name, values)
    return array[:, None] if array.ndim == 1 else array


def _as_optional_float32(name: str, values: Array | None) -> Array | None:
    return None if values is None else as_finite_float32(name, values)
