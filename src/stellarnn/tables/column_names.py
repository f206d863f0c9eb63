"""Normalization of column names, and extraction of the unit that a name may contain."""

import re
from functools import lru_cache

# Matches log(g) and A(V), whose parentheses hold an argument, but not the temperature T(K).
_FUNCTION_NAME = re.compile(r"(log\d*|lg|ln) ?\(|[a-su-z]\(", re.IGNORECASE)
_NAME_WITH_UNIT = re.compile(
    r"(?P<name>[^(\[/]*)(?:\((?P<in_parentheses>.*)\)|\[(?P<in_brackets>.*)\]|/(?P<after_slash>.+))"
)
_UNIT_SUFFIXES = (
    *("nm", "um", "micron", "microns", "aa", "a", "ang", "angstrom", "hz"),
    *("jy", "mjy", "ujy", "njy"),
)


def normalize_name(name: str) -> str:
    """Return `name` stripped, in lower case, and with underscores for spaces."""
    return name.strip().lower().replace(" ", "_")


def compact_name(name: str) -> str:
    """Return `name` in lower case without separators: "fluxerr" for FLUX_ERR or "Flux err"."""
    return re.sub(r"[\s_.-]", "", name.lower())


@lru_cache(maxsize=4096)
def split_name_and_unit(column_name: str, quantities: frozenset[str]) -> tuple[str, str | None]:
    """Return the bare name and the unit (or None) in `column_name`.

    "flux (Jy)" and "flux [Jy]" are always split. "flux/Jy" and "flux_jy" are ambiguous, so they
    are split only if the compact form of the bare name is in `quantities`.
    """
    column_name = column_name.strip()
    if _FUNCTION_NAME.match(column_name):
        return column_name, None

    match = _NAME_WITH_UNIT.fullmatch(column_name)
    if match:
        name = match["name"].strip()
        if name and (match["after_slash"] is None or compact_name(name) in quantities):
            unit = match["in_parentheses"] or match["in_brackets"] or match["after_slash"] or ""
            return name, unit.strip() or None

    name, _, suffix = column_name.replace(" ", "_").rpartition("_")
    if compact_name(name) in quantities and suffix.lower() in _UNIT_SUFFIXES:
        return name, suffix
    return column_name, None
