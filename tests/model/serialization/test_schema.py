"""The description in a model file."""

import re
from pathlib import Path

import pytest
from model_helpers import FORMAT_1_REGRESSOR_PATH

from stellarnn.model.serialization.model_file import load_model
from stellarnn.model.serialization.schema import PART_SCHEMAS, deserialize_model, serialize_model

MANUAL_PATH = Path(__file__).parents[3] / "docs/reference/model-file.md"


@pytest.fixture
def serialized_model():
    return serialize_model(load_model(FORMAT_1_REGRESSOR_PATH))


def test_manual_documents_every_key():
    table_rows = re.findall(r"^\| `(\w+)` (.*)", MANUAL_PATH.read_text(), re.MULTILINE)
    documented_keys = {kind: set(re.findall(r"`(\w+)`", text)) for kind, text in table_rows}
    for kind, schema in PART_SCHEMAS.items():
        assert {field.key for field in schema.fields} <= documented_keys[kind]


def test_deserialize_model_missing_key_raises(serialized_model):
    description, arrays = serialized_model
    del description["targets"][1]["scale"]
    with pytest.raises(ValueError, match=r"model\.targets\[1\] lacks the key scale"):
        deserialize_model(description, arrays)


@pytest.mark.parametrize(
    ("value", "message"),
    [
        (None, "must be a 1-D float32 array, got None"),
        ({"array": "IMPUTER.BASIS"}, "must be a 1-D float32 array, got an array of float32 with"),
        ({"array": "ABSENT"}, "refers to the missing array 'ABSENT'"),
        ({"kind": "pickle"}, "has the unknown kind 'pickle'"),
        ({}, "must have one of the keys kind, array and notes"),
    ],
)
def test_deserialize_model_invalid_value_names_key(serialized_model, value, message):
    description, arrays = serialized_model
    description["imputer"]["gain"] = value
    with pytest.raises(ValueError, match=rf"model\.imputer\.gain {message}"):
        deserialize_model(description, arrays)


def test_deserialize_model_other_root_kind_raises(serialized_model):
    description, arrays = serialized_model
    with pytest.raises(ValueError, match="must be of kind model, got a part of kind imputer"):
        deserialize_model(description["imputer"], arrays)
