"""Recognition of the columns that identify the object in a row."""

import re
from collections.abc import Iterable
from functools import lru_cache

from .column_names import compact_name, normalize_name

# In order of preference.
_STANDARD_NAMES = ("name", "source_id", "id", "object", "star", "source", "target")
# Catalogues whose identifier is written without an underscore, as in MANGAID. The suffix "id" alone
# is not enough, since it also ends VALID, CENTROID and CARTID.
_CATALOGUES = (
    "manga|apogee|sdss|boss|segue|lamost|galah|rave|ges|desi|weave|gaia(e?dr\\d)?|dr\\d|tic|tess|kic|"
    "kep(ler)?|epic|corot|hip|hd|tyc(ho)?2?|(2|t|two)mass|wise|ps1|panstarrs|galex|ukidss|ztf|ogle|"
    "iras|simbad|euclid|miles|xsl|iau|cat(alog(ue)?)?"
)
_IDENTIFIER_PATTERN = re.compile(
    r"(_|spec|obj|object|obs|source|star|target|gaia)(id|name)$|designation|"
    rf"(^|_)({_CATALOGUES}|src|targ|main|unique)(id|name)$"
)
# These look like identifiers, but number a sample, or something that many objects have in common.
_NON_OBJECT_PATTERN = re.compile(
    r"(^|_)(solution|function|order|row|pixel|sample|arm|band|filter|field|plate|tile|fib(er|re)|"
    r"program(me)?|survey|class|type|"
    # The parts of an instrument.
    r"det(ector)?|ccd|chip|amp|sca|cam(era)?|channel|module|segment|grating|grism|disperser|lvf|bin|"
    r"inst(rument)?|telescope|spectrograph|petal|cart|config(uration)?|setup|"
    # The units of an observing programme. OBSID is an identifier, as the key of LAMOST's spectra.
    r"exp(osure)?|frame|image|visit|obs_|observation|ob|pointing|dither|nod|scan|night|run|"
    r"prop(osal)?|prog|project|pi|observer)_?(id|name)$"
)
# The identifiers of a file or of one spectrum, which differ between the arms of an object.
_SPECTRUM_IDENTIFIER_PATTERN = re.compile(r"file|spec|obsid|root|dataset|product")
# Values that writers use where they have no name for the object, in compact form.
_PLACEHOLDER_PATTERN = re.compile(
    r"[?*]*|n/?a|nan|nil|none|null|unknown(object|target|source)?|undef(ined)?|indef|unnamed|untitled|"
    r"unspecified|no(name|object|target)|not(set|available|specified)|tbd|default|dummy|test|"
    r"obj(ect)?(name)?|target(name)?|source|star|sci(ence)?|sky|light|spec(trum|tra)?(1d)?|flux|data"
)


@lru_cache(maxsize=4096)
def is_identifier(column_name: str) -> bool:
    """Return whether a column named `column_name` identifies an object or its file."""
    name = normalize_name(column_name)
    if name in _STANDARD_NAMES or name == "file":
        return True
    return bool(_IDENTIFIER_PATTERN.search(name)) and not _NON_OBJECT_PATTERN.search(name)


def is_object_identifier(column_name: str) -> bool:
    """Return whether `column_name` is an identifier whose value all spectra of an object share."""
    is_spectrum_identifier = _SPECTRUM_IDENTIFIER_PATTERN.search(normalize_name(column_name))
    return is_identifier(column_name) and not is_spectrum_identifier


def is_placeholder(identifier: str) -> bool:
    """Return whether the value `identifier` names no particular object, as "unknown" does."""
    return _PLACEHOLDER_PATTERN.fullmatch(compact_name(identifier)) is not None


def find_identifiers(column_names: Iterable[str]) -> list[str]:
    """Return the identifiers among `column_names`: the standard names first, and "file" last."""
    return sorted(filter(is_identifier, column_names), key=_rank_identifier)


def _rank_identifier(column_name: str) -> int:
    name = normalize_name(column_name)
    if name in _STANDARD_NAMES:
        return _STANDARD_NAMES.index(name)
    if name == "file":
        return len(_STANDARD_NAMES) + 1
    return len(_STANDARD_NAMES)


def find_main_identifier(column_names: Iterable[str]) -> str | None:
    """Return the identifier that distinguishes objects best, or None if there is none.

    That is "source_id" if present, since names need not be unique.
    """
    identifiers = find_identifiers(column_names)
    for column_name in identifiers:
        if normalize_name(column_name) == "source_id":
            return column_name
    return identifiers[0] if identifiers else None
