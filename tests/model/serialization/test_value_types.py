"""The types of the values in a model file."""

import numpy as np
import pytest

from stellarnn.model.serialization.value_types import (
    COUNT,
    NUMBER,
    TEXT,
    make_array_type,
    make_list_type,
    make_optional,
)


@pytest.mark.parametrize(
    ("value_type", "valid_value", "invalid_value"),
    [
        (NUMBER, 1, 10**400),
        (COUNT, 0, -1),
        (COUNT, 1, True),
        (make_array_type("float32", 1), np.ones(2, np.float32), np.ones(2)),
        (make_array_type("float64", 2), np.ones((2, 2)), np.ones(2)),
        (make_list_type(TEXT), ("a",), ("a", 1)),
        (make_list_type(NUMBER, length=2), (1, 2.5), (1,)),
        (make_optional(TEXT), None, 0),
    ],
    ids=["number", "count", "boolean", "dtype", "dimensions", "item type", "length", "optional"],
)
def test_accepts_only_matching_values(value_type, valid_value, invalid_value):
    assert value_type.accepts(valid_value)
    assert not value_type.accepts(invalid_value)
