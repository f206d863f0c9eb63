"""The `Origin` of spectra: what their file states about them, and which merges produced them."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import Any

from astropy.io import fits

from ..spectra.container import Spectra
from ..spectra.metadata import Origin, get_display_names
from ..tables.column_names import normalize_name
from ..tables.identifiers import is_placeholder
from .positions import find_header_position
from .spectrum_file import Header, SpectrumFile

_OBJECT_KEYWORDS = (
    "TARGETID",
    "OBJECT",
    "TARGNAME",
    "DESIG",
    "OBJNAME",
    "TARGPROP",
    "SRCNAME",
    "OBJID",
    "OBJ_ID",
)
_SLIT_KEYWORDS = ("SLITID", "SLIT_ID", "SLITNUM", "SLITNO", "SLITNAME", "FIBERID", "FIBER")


def get_origin(part: Spectra) -> Origin:
    """Return the origin of `part`. Its `path` is empty if none has been recorded."""
    return part._origin


def set_origin(part: Spectra, origin: Origin) -> None:
    """Replace the origin of `part`."""
    part._origin = origin


def record_origin(
    parts: Sequence[Spectra], source: SpectrumFile, header: Header | None = None
) -> None:
    """Set the origin of `parts`, which were read from the table or image that has `header`.

    Without `header`, only the primary header of `source` describes them.
    """
    if not parts:
        return
    extension_header = _normalize_keys(header or {})
    headers = [extension_header, source.header]
    object_names = _read_keywords(_OBJECT_KEYWORDS, headers)
    positions = (find_header_position(candidate) for candidate in headers if candidate)

    default_names = [name for name in object_names.values() if is_placeholder(name)]
    is_stem_stated = any(f"{name} ".startswith(f"{source.stem} ") for name in object_names.values())
    if not is_stem_stated and (header is None or not _has_name_column(source)):
        default_names.append(source.stem)

    origin = Origin(
        path=str(source.display_path),
        extension=str(extension_header.get("EXTNAME", "")).strip(),
        position=next(filter(None, positions), None),
        object_names=object_names,
        slit_names=_read_keywords(_SLIT_KEYWORDS, [extension_header]),
        default_names=tuple(default_names),
    )
    for part in parts:
        set_origin(part, origin)


def _normalize_keys(header: Header) -> Mapping[str, Any]:
    """Return `header` such that keys in upper case find its entries."""
    if isinstance(header, fits.Header):
        return header
    return {str(key).upper(): value for key, value in header.items()}


def _read_keywords(keywords: Iterable[str], headers: Sequence[Header]) -> dict[str, str]:
    """Return the value of each of `keywords` in the first of `headers` where it is not blank."""
    return {
        keyword: text
        for header in reversed(headers)
        if header
        for keyword in keywords
        if keyword in header and (text := str(header[keyword]).strip())
    }


def _has_name_column(source: SpectrumFile) -> bool:
    return source.has_tables and "name" in map(normalize_name, source.columns.table.colnames)


def record_merge(merged: Spectra, arms: Sequence[Spectra]) -> None:
    """Set the origin of `merged` from those of its `arms`, and add a description of the merge.

    Rows of one table that are merged get no description.
    """
    origins = list(dict.fromkeys(map(get_origin, arms)))
    descriptions = [description for origin in origins for description in origin.unreported_merges]
    if len(origins) > 1:
        descriptions.append(f"merged {_format_origins(origins)} as {_format_names(merged)}")
    position = next(filter(None, (origin.position for origin in origins)), None)
    set_origin(
        merged, replace(origins[0], position=position, unreported_merges=tuple(descriptions))
    )


def _format_origins(origins: Sequence[Origin]) -> str:
    paths = dict.fromkeys(origin.path for origin in origins)
    if len(paths) > 1:
        return ", ".join(paths)
    extensions = ", ".join(dict.fromkeys(origin.extension or "unnamed" for origin in origins))
    return f"{len(origins)} extensions ({extensions}) of {origins[0].path}"


def _format_names(spectra: Spectra) -> str:
    first_name = get_display_names(spectra.meta[:1], 1)[0]
    return first_name if len(spectra) == 1 else f"{first_name} and {len(spectra) - 1:,} more"


def pop_merge_descriptions(parts: Iterable[Spectra]) -> dict[str, str]:
    """Return the description of each unreported merge in `parts`, mapped to its first file.

    A later call does not return these merges again.
    """
    paths: dict[str, str] = {}
    for part in parts:
        origin = get_origin(part)
        if origin.unreported_merges:
            paths |= dict.fromkeys(origin.unreported_merges, origin.path)
            set_origin(part, replace(origin, unreported_merges=()))
    return paths
