"""The JSON description in a model file, as docs/reference/model-file.md specifies it.

A description is a tree of parts. Each part is a JSON object with a ``kind``, which selects one of
the classes in `PART_SCHEMAS`. Deserialisation constructs only those classes, and never runs code
from the file. The kinds, the keys and their order change only with a new format.
"""

import reprlib
from collections.abc import Mapping
from typing import Any, NamedTuple

import numpy as np

from ..._utils.validation import Array
from ..auxiliary_inputs import AuxiliaryInput, AuxiliaryInputCheck
from ..decoder import Decoder
from ..imputer import Imputer
from ..inputs import Block, InstrumentInput, SpectralInput
from ..model import Model
from ..novelty import NoveltyDetector
from ..preprocessing import Asinh, Normalise, Project, RelativeNoise, Standardise
from ..targets import Classes, NetworkWeights, ReliabilityClassifier, Target
from .value_types import (
    BOOLEAN,
    COUNT,
    INTEGER,
    LABEL,
    NOTES,
    NUMBER,
    TEXT,
    ValueType,
    make_array_type,
    make_list_type,
    make_optional,
    make_part_type,
)

FORMAT_VERSION = 2

type JsonValue = dict[str, Any] | list[Any] | str | float | bool | None


class Field(NamedTuple):
    """One key of a part. `renamed_to` is the attribute of the class, if it differs from the key."""

    key: str
    value_type: ValueType
    renamed_to: str | None = None

    @property
    def attribute(self) -> str:
        return self.renamed_to or self.key


class PartSchema(NamedTuple):
    """The class that one kind of part is deserialised to, and the fields that it stores."""

    part_class: type
    fields: list[Field]


_FLOAT32_VECTOR = make_array_type("float32", 1)
_FLOAT32_MATRIX = make_array_type("float32", 2)
_FLOAT64_VECTOR = make_array_type("float64", 1)
_FLOAT64_MATRIX = make_array_type("float64", 2)
_INT64_VECTOR = make_array_type("int64", 1)

_INPUT = make_part_type("a part of kind spectra or observations", SpectralInput, InstrumentInput)
_STEP = make_part_type(
    "a preprocessing step", Normalise, RelativeNoise, Asinh, Standardise, Project
)
_AUXILIARY_INPUT = make_part_type("a part of kind further", AuxiliaryInput)
_AUXILIARY_CHECK = make_part_type("a part of kind input_check", AuxiliaryInputCheck)
_BLOCK = make_part_type("a part of kind block", Block)
_NETWORKS = make_part_type("a part of kind networks", NetworkWeights)
_TARGET = make_part_type("a part of kind target", Target)
_CLASSES = make_part_type("a part of kind classes", Classes)
_RELIABILITY_CLASSIFIER = make_part_type("a part of kind check", ReliabilityClassifier)
_NOVELTY_DETECTOR = make_part_type("a part of kind novelty", NoveltyDetector)
_DECODER = make_part_type("a part of kind decoder", Decoder)
_IMPUTER = make_part_type("a part of kind imputer", Imputer)

PART_SCHEMAS = {
    "model": PartSchema(
        Model,
        [
            Field("input", _INPUT),
            Field("steps", make_list_type(_STEP)),
            Field("committee", _NETWORKS),
            Field("targets", make_list_type(_TARGET)),
            Field("classes", make_optional(_CLASSES)),
            Field("novelty", _NOVELTY_DETECTOR),
            Field("imputer", _IMPUTER),
            Field("seed", INTEGER),
            Field("scores", NOTES),
            Field("description", TEXT),
            Field("decoder", make_optional(_DECODER)),
            Field("ambiguity", make_optional(_RELIABILITY_CLASSIFIER)),
            Field("input_check", make_optional(_AUXILIARY_CHECK), renamed_to="auxiliary_check"),
        ],
    ),
    "spectra": PartSchema(
        SpectralInput,
        [
            Field("wavelength_nm", _FLOAT64_VECTOR, renamed_to="nm"),
            Field("flux_unit", TEXT, renamed_to="unit"),
            Field("used", _INT64_VECTOR, renamed_to="used_indices"),
            Field("fwhm_nm", make_optional(_FLOAT64_VECTOR)),
            Field("any_continuum", BOOLEAN),
            Field("further", make_list_type(_AUXILIARY_INPUT), renamed_to="auxiliary"),
            Field("release", TEXT),
        ],
    ),
    "observations": PartSchema(
        InstrumentInput,
        [Field("instrument", TEXT, renamed_to="settings"), Field("blocks", make_list_type(_BLOCK))],
    ),
    "further": PartSchema(
        AuxiliaryInput, [Field("name", TEXT), Field("unit", TEXT), Field("is_magnitude", BOOLEAN)]
    ),
    "input_check": PartSchema(
        AuxiliaryInputCheck,
        [
            Field("missing", _FLOAT32_VECTOR),
            Field("low", _FLOAT32_VECTOR),
            Field("high", _FLOAT32_VECTOR),
            Field("most_shift", _FLOAT32_VECTOR, renamed_to="max_shift"),
        ],
    ),
    "block": PartSchema(
        Block, [Field("name", TEXT), Field("width", COUNT), Field("is_context", BOOLEAN)]
    ),
    "normalise": PartSchema(
        Normalise,
        [
            Field("weight", _FLOAT64_VECTOR),
            Field("further", make_optional(_FLOAT64_MATRIX), renamed_to="auxiliary"),
        ],
    ),
    "noise": PartSchema(RelativeNoise, [Field("bounds", _INT64_VECTOR)]),
    "asinh": PartSchema(Asinh, [Field("gain", _FLOAT32_VECTOR)]),
    "standardise": PartSchema(
        Standardise,
        [
            Field("offset", _FLOAT32_VECTOR),
            Field("gain", _FLOAT32_VECTOR),
            Field("floor", _FLOAT32_VECTOR),
        ],
    ),
    "project": PartSchema(
        Project,
        [
            Field("basis", _FLOAT32_MATRIX),
            Field("spike_gain", make_optional(_FLOAT32_VECTOR)),
            Field("rank", make_optional(COUNT)),
        ],
    ),
    "networks": PartSchema(
        NetworkWeights,
        [
            Field("layers", make_list_type(COUNT)),
            Field("activation", TEXT),
            Field("loss", TEXT),
            Field("weights", _FLOAT32_MATRIX),
        ],
    ),
    "target": PartSchema(
        Target,
        [
            Field("name", TEXT),
            Field("unit", TEXT),
            Field("is_log", BOOLEAN),
            Field("offset", NUMBER),
            Field("scale", NUMBER),
            Field("low", NUMBER),
            Field("high", NUMBER),
            Field("edge_low", NUMBER),
            Field("edge_high", NUMBER),
            Field("error_scales", make_list_type(NUMBER, length=2)),
            Field("error_floor", NUMBER),
            Field("noise_gain", NUMBER),
            Field("tails", make_list_type(NUMBER)),
            Field("noise_scales", make_list_type(NUMBER)),
            Field("untaught", make_optional(_RELIABILITY_CLASSIFIER), renamed_to="label_support"),
            Field("is_extra", BOOLEAN),
        ],
    ),
    "classes": PartSchema(
        Classes,
        [
            Field("labels", make_list_type(LABEL)),
            Field("descriptions", make_list_type(TEXT)),
            Field("temperature", NUMBER),
            Field("column", TEXT),
            Field("least_probability", NUMBER, renamed_to="min_probability"),
        ],
    ),
    "check": PartSchema(
        ReliabilityClassifier, [Field("network", _NETWORKS), Field("threshold", NUMBER)]
    ),
    "novelty": PartSchema(
        NoveltyDetector,
        [
            Field("network", _NETWORKS),
            Field("threshold", NUMBER),
            Field("low", _FLOAT32_VECTOR),
            Field("high", _FLOAT32_VECTOR),
        ],
    ),
    "decoder": PartSchema(
        Decoder,
        [
            Field("network", _NETWORKS),
            Field("offset", _FLOAT32_VECTOR),
            Field("gain", _FLOAT32_VECTOR),
            Field("basis", _FLOAT32_MATRIX),
            Field("mean", _FLOAT32_VECTOR),
            Field("softening", _FLOAT32_VECTOR),
            Field("nuisance", _FLOAT32_MATRIX),
        ],
    ),
    "imputer": PartSchema(
        Imputer,
        [
            Field("gain", _FLOAT32_VECTOR),
            Field("level", _FLOAT32_VECTOR),
            Field("basis", _FLOAT32_MATRIX),
            Field("draws", _FLOAT32_MATRIX),
        ],
    ),
}


def serialize_model(model: Model) -> tuple[JsonValue, dict[str, Array]]:
    """Return the description of `model`, and the arrays that the description refers to by name."""
    arrays: dict[str, Array] = {}
    return _serialize_value(model, arrays, path=()), arrays


def _serialize_value(value: Any, arrays: dict[str, Array], path: tuple[str, ...]) -> JsonValue:
    """Return `value` as JSON, and add its arrays to `arrays`.

    `path` holds the keys and list indices that lead to `value`. An array is named after its path,
    as in ``STEPS.2.GAIN``.
    """
    kind = _find_kind(value)
    if kind is not None:
        node: dict[str, JsonValue] = {"kind": kind}
        for field in PART_SCHEMAS[kind].fields:
            field_value = getattr(value, field.attribute)
            node[field.key] = _serialize_value(field_value, arrays, (*path, field.key))
        return node
    match value:
        case np.ndarray():
            name = ".".join(path).upper()
            arrays[name] = value
            return {"array": name}
        case tuple():
            return [
                _serialize_value(item, arrays, (*path, str(index)))
                for index, item in enumerate(value)
            ]
        case dict():
            return {"notes": value}
    return value


def deserialize_model(description: JsonValue, arrays: Mapping[str, Array]) -> Model:
    """Return the model that `serialize_model` turned into `description` and `arrays`.

    Raises ValueError for a missing key or a value of the wrong type. `Model.validate` checks that
    the parts are consistent.
    """
    model = _deserialize_value(description, arrays, path="model")
    if not isinstance(model, Model):
        raise ValueError(f"the description must be of kind model, got {_format_value(model)}")
    return model


def _deserialize_value(node: JsonValue, arrays: Mapping[str, Array], path: str) -> object:
    """Return the Python value of `node`. `path`, such as ``model.steps[2]``, is for messages."""
    match node:
        case dict() if "kind" in node:
            return _deserialize_part(node, arrays, path)
        case {"array": str(name)} if name in arrays:
            return arrays[name]
        case {"array": name}:
            raise ValueError(f"{path} refers to the missing array {_format_value(name)}")
        case {"notes": notes}:
            return notes
        case dict():
            raise ValueError(f"{path} must have one of the keys kind, array and notes")
        case list():
            return tuple(
                _deserialize_value(item, arrays, f"{path}[{index}]")
                for index, item in enumerate(node)
            )
    return node


def _deserialize_part(node: dict[str, Any], arrays: Mapping[str, Array], path: str) -> object:
    """Return the instance that `node` describes, of the class that its kind selects."""
    kind = node["kind"]
    if not isinstance(kind, str) or kind not in PART_SCHEMAS:
        raise ValueError(f"{path} has the unknown kind {_format_value(kind)}")
    schema = PART_SCHEMAS[kind]
    arguments = {}
    for field in schema.fields:
        if field.key not in node:
            raise ValueError(f"{path} lacks the key {field.key}")
        field_path = f"{path}.{field.key}"
        value = _deserialize_value(node[field.key], arrays, field_path)
        if not field.value_type.accepts(value):
            raise ValueError(
                f"{field_path} must be {field.value_type.description}, got {_format_value(value)}"
            )
        arguments[field.attribute] = value
    return schema.part_class(**arguments)


def _format_value(value: object) -> str:
    """Return a short description of the deserialised `value`, for an error message."""
    if isinstance(value, np.ndarray):
        return f"an array of {value.dtype} with shape {value.shape}"
    kind = _find_kind(value)
    return reprlib.repr(value) if kind is None else f"a part of kind {kind}"


def _find_kind(value: object) -> str | None:
    """Return the kind of part that `value` is, if any. A subclass is stored as its base class."""
    for kind, schema in PART_SCHEMAS.items():
        if isinstance(value, schema.part_class):
            return kind
    return None
