"""Validation of arguments.

Each function takes the `name` of the parameter, so that its error message can state the
parameter, the value received and the permitted range.
"""

import math
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, DTypeLike, NDArray

type Array = NDArray[Any]

MAX_INT64 = 2**63 - 1
_MAX_UINT64 = 2**64 - 1

# NumPy's dtype kinds for floats, signed integers, unsigned integers and booleans.
_REAL_KINDS = "fiub"


def check_integer(name: str, value: object, low: int, high: int = MAX_INT64) -> int:
    """Return `value` as an int, if it is an integer from `low` to `high`, inclusive."""
    if isinstance(value, bool) or not isinstance(value, int | np.integer):
        raise TypeError(f"{name} must be an integer, not {value!r}")
    if value < low:
        raise ValueError(f"{name} must be at least {low}, not {value}")
    if value > high:
        raise ValueError(f"{name} must be at most {high}, not {value}")
    return int(value)


def check_seed(seed: object) -> int:
    """Return `seed` as an int, if it is an unsigned 64-bit integer."""
    return check_integer("seed", seed, 0, _MAX_UINT64)


def check_number(name: str, value: object, low: float = -math.inf, high: float = math.inf) -> float:
    """Return `value` as a float, if it is a finite number from `low` to `high`, inclusive."""
    if isinstance(value, bool) or not isinstance(value, numbers.Real):
        raise TypeError(f"{name} must be a plain number, not {value!r}")
    number = float(value)
    if not math.isfinite(number):
        raise ValueError(f"{name} must be finite, not {value}")
    if number < low:
        raise ValueError(f"{name} must be at least {low:g}, not {value}")
    if number > high:
        raise ValueError(f"{name} must be at most {high:g}, not {value}")
    return number


def check_positive(name: str, value: object, high: float = math.inf) -> float:
    """Return `value` as a float, if it is a finite number above 0 and at most `high`."""
    number = check_number(name, value, high=high)
    if number <= 0:
        raise ValueError(f"{name} must be positive, not {value}")
    return number


def check_choice(name: str, value: object, options: Collection[str]) -> str:
    """Return `value`, if it is one of the strings in `options`."""
    if not isinstance(value, str) or value not in options:
        raise ValueError(f"{name} must be one of {', '.join(map(repr, options))}, not {value!r}")
    return value


def as_real_array(name: str, values: ArrayLike) -> Array:
    """Return `values` as a plain array of real numbers, with NaN for masked values and None.

    An array without masked values is not copied, and keeps its dtype and memory layout.
    """
    if type(values) is np.ndarray and values.dtype.kind in _REAL_KINDS:
        return values
    if isinstance(values, list | tuple) and any(hasattr(item, "mask") for item in values):
        # np.asarray would drop the masks of the items.
        values = [as_real_array(name, item) for item in values]
    try:
        array = np.asarray(getattr(values, "unmasked", values))
    except ValueError as error:
        raise ValueError(f"{name} must be a rectangular array: {error}") from None
    is_object_array = array.dtype.kind == "O" and array.ndim > 0
    if is_object_array and all(isinstance(item, numbers.Real | None) for item in array.flat):
        array = array.astype(float)  # converts None to NaN
    if array.dtype.kind not in _REAL_KINDS:
        raise TypeError(f"{name} must hold real numbers, not values of type {array.dtype}")

    # NumPy's and Astropy's masked arrays have a mask; a pandas DataFrame has a method of that name.
    mask = getattr(values, "mask", None)
    if isinstance(mask, np.ndarray | np.bool_) and mask.any():
        return np.where(mask, np.nan, array)
    return array


def as_contiguous(array: Array, dtype: DTypeLike | None = None) -> Array:
    """Return `array` as the kernels need it: C-contiguous, aligned and in native byte order.

    The default `dtype` is float32 for floats of at most 32 bits, and otherwise float64. Values
    too large for `dtype` become infinite. The array is copied only if necessary.
    """
    if dtype is None:
        is_single_precision = array.dtype.kind == "f" and array.itemsize <= 4
        dtype = np.float32 if is_single_precision else np.float64
    flags = array.flags
    if array.dtype == dtype and flags.c_contiguous and flags.aligned:
        return array
    with np.errstate(over="ignore"):
        return np.array(array, dtype=dtype, order="C")


def require_all(name: str, values: Array, is_valid: Array, requirement: str) -> None:
    """Raise `ValueError` for the first of `values` for which `is_valid` is False.

    `requirement` completes the sentence "`name` must be ...".
    """
    if is_valid.all():
        return
    index = np.unravel_index(np.argmin(is_valid), is_valid.shape)
    element = f"{name}[{', '.join(map(str, index))}]" if index else name
    raise ValueError(f"{name} must be {requirement}, but {element} is {values[index]}")


def require_finite(name: str, values: Array) -> None:
    """Raise `ValueError` for the first of `values` that is NaN or infinite."""
    require_all(name, values, np.isfinite(values), "finite (no NaN, inf or masked value)")


def as_finite_float32(name: str, values: Array) -> Array:
    """Return `values` as a contiguous float32 array, if all are finite in that precision."""
    converted = as_contiguous(values, np.float32)
    is_finite = np.isfinite(converted)
    if not is_finite.all():
        require_finite(name, values)
        require_all(name, values, is_finite, "small enough for float32")
    return converted


def check_matrix(
    name: str, values: ArrayLike, columns: int | None, rows: int | None = None
) -> Array:
    """Return `values` as a real array of shape (`rows`, `columns`). None allows any length."""
    array = as_real_array(name, values)
    if array.ndim != 2 or rows not in (None, len(array)) or columns not in (None, array.shape[1]):
        expected_rows = "rows" if rows is None else rows
        expected_columns = columns or "columns"
        raise ValueError(
            f"{name} must have the shape ({expected_rows}, {expected_columns}), not {array.shape}"
        )
    return array
