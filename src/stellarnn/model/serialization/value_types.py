"""The types that the values in a model file must have. `schema` assigns one to each key."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np


class ValueType(NamedTuple):
    """A test of a deserialised value, and a description for the error message if the test fails."""

    description: str
    accepts: Callable[[object], bool]


def _is_number(value: object) -> bool:
    # A JSON integer can be too large to convert to a float.
    return isinstance(value, float) or (isinstance(value, int) and abs(value) < 2**64)


TEXT = ValueType("a string", lambda value: isinstance(value, str))
BOOLEAN = ValueType("true or false", lambda value: isinstance(value, bool))
# `isinstance` would accept a boolean as an integer.
INTEGER = ValueType("an integer", lambda value: type(value) is int)
COUNT = ValueType(
    "an integer from 0 to 2**31 - 1", lambda value: type(value) is int and 0 <= value < 2**31
)
NUMBER = ValueType("a number", _is_number)
LABEL = ValueType("a string or a number", lambda value: isinstance(value, str) or _is_number(value))
NOTES = ValueType("an object of notes", lambda value: isinstance(value, dict))


def make_array_type(dtype_name: str, dimension_count: int) -> ValueType:
    """Return the type of an array with this dtype and number of dimensions."""

    def is_matching_array(value: object) -> bool:
        return (
            isinstance(value, np.ndarray)
            and value.dtype == dtype_name
            and value.ndim == dimension_count
        )

    return ValueType(f"a {dimension_count}-D {dtype_name} array", is_matching_array)


def make_part_type(description: str, *classes: type) -> ValueType:
    """Return the type of a part of a model that is an instance of one of `classes`."""
    return ValueType(description, lambda value: isinstance(value, classes))


def make_list_type(item_type: ValueType, length: int | None = None) -> ValueType:
    """Return the type of a JSON list, which is deserialised as a tuple, of any or this `length`."""

    def is_matching_list(value: object) -> bool:
        # `isinstance` would also accept a part that is a named tuple.
        return (
            type(value) is tuple
            and length in (None, len(value))
            and all(item_type.accepts(item) for item in value)
        )

    items = "items" if length is None else f"{length} items"
    return ValueType(f"a list of {items}, each {item_type.description}", is_matching_list)


def make_optional(value_type: ValueType) -> ValueType:
    """Return the type of a value that is null or of `value_type`."""
    return ValueType(
        f"{value_type.description}, or null",
        lambda value: value is None or value_type.accepts(value),
    )
