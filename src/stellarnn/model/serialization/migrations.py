"""Upgrading the description in a model file from each earlier format to the next.

No other module knows about earlier formats. A malformed value is left for `schema` to report.
"""

import json
from typing import Any

from .schema import JsonValue

# Format 1 tagged each part with the name of its Python class, under the key "part". The kind in
# format 2 is that name in lower case, except for these.
_RENAMED_KINDS_IN_FORMAT_2 = {
    "SpectralInput": "spectra",
    "InstrumentInput": "observations",
    "Ratio": "noise",
    "Familiarity": "novelty",
}
_RENAMED_KEYS_IN_FORMAT_2 = {
    "expects": "input",
    "familiarity": "novelty",
    "critic": "network",
    "nm": "wavelength_nm",
    "resolution": "fwhm_nm",
    "settings": "instrument",
}
# The keys that format 2 added to each class, with the values that reproduce format 1's behaviour.
_NEW_KEYS_IN_FORMAT_2: dict[str, dict[str, JsonValue]] = {
    "Model": {"decoder": None, "ambiguity": None, "input_check": None},
    "SpectralInput": {"any_continuum": False, "further": [], "release": ""},
    "Normalise": {"further": None},
    "Project": {"spike_gain": None, "rank": None},
    "Target": {
        "noise_gain": 0,
        "tails": [],
        "noise_scales": [],
        "untaught": None,
        "is_extra": False,
    },
    "Classes": {"column": "", "least_probability": 0},
}
_CONTEXT_WIDTH_IN_FORMAT_1 = 3  # the last input columns of every model of observations


def migrate_description(description: JsonValue, format_version: int) -> JsonValue:
    """Return `description`, from a file of `format_version`, in the current format."""
    for migrate in _MIGRATIONS[format_version - 1 :]:
        description = migrate(description)
    return description


def _migrate_format_1_to_2(node: JsonValue) -> JsonValue:
    """Return `node` with every part in it converted from format 1 to format 2."""
    if isinstance(node, list):
        return [_migrate_format_1_to_2(item) for item in node]
    if not isinstance(node, dict) or not isinstance(node.get("part"), str):
        return node
    class_name = node["part"]
    part = {
        _RENAMED_KEYS_IN_FORMAT_2.get(key, key): _migrate_format_1_to_2(value)
        for key, value in node.items()
    }
    part["kind"] = _RENAMED_KINDS_IN_FORMAT_2.get(class_name, class_name.lower())
    return part | _NEW_KEYS_IN_FORMAT_2.get(class_name, {}) | _derive_format_2_keys(node)


def _derive_format_2_keys(part: dict[str, Any]) -> dict[str, JsonValue]:
    """Return the keys of format 2 that are computed from other keys of `part`, of format 1."""
    match part:
        case {"part": "SpectralInput", "unit": unit}:
            return {"flux_unit": unit}
        case {"part": "Classes", "sharpness": int(sharpness) | float(sharpness)} if sharpness != 0:
            return {"temperature": 1 / sharpness}
        case {"part": "InstrumentInput", "settings": str(settings), "columns": int(column_count)}:
            return {"blocks": _build_instrument_blocks(settings, column_count)}
    return {}


def _build_instrument_blocks(settings: str, column_count: int) -> JsonValue:
    """Return the blocks of the `column_count` inputs of the instrument with the JSON `settings`."""
    match json.loads(settings):
        case {"bands": list(bands)}:
            band_count = len(bands)
        case _:
            raise ValueError(f"settings must have a list of bands, got {settings[:40]!r}")
    widths = {
        "dispi": column_count - band_count - _CONTEXT_WIDTH_IN_FORMAT_1,
        "bands": band_count,
        "context": _CONTEXT_WIDTH_IN_FORMAT_1,
    }
    return [
        {"kind": "block", "name": name, "width": width, "is_context": name == "context"}
        for name, width in widths.items()
    ]


# Element i converts format i + 1 to format i + 2.
_MIGRATIONS = (_migrate_format_1_to_2,)
