"""Classification of the text in label columns: missing values, measurements and class names."""

import re
from collections import Counter
from collections.abc import Collection

from .text_cells import MISSING_MARKERS, normalize_cell

_MISSING_VALUE = re.compile(
    r"[\s?._/\u2010-\u2015-]*|NA|None|-99+(\.[09]*)?"
    r"|(?i:[-+]?nan|null|n/[ad]|n\.\s?[ad]\.?|<na>|\\n|masked|missing|indef|no[ _]data"
    r"|not[ _](available|applicable)|#n/a|#[a-z/0]+[!?])"
)
_ENCLOSING_CHARACTERS = " \t()[]'\""
# A spelling of a missing value is a class name if the column has a class of the same scheme: the
# nova types NA, NB and NC, or the signs - and +.
_RELATED_CLASS_NAMES = {"NA": {"NB", "NC", "NL", "NR"}, "-": {"+"}}
_AMBIGUOUS_CLASS_NAME = re.compile(
    r"na|(?i:none|nil|nd|tb[acd]|unk|unkn|unknown|not[ _](known|classified)|undef|undefined"
    r"|undetermined|unclassified|unspecified|blank|empty)|999+"
)

# A number with any limit sign or qualifier before it, and any unit, note, range or error after it.
_NUMBER_WITH_NOTES = re.compile(
    r"(?P<prefix>[\W_]*"
    r"(?:(?:ca?\.|ca|circa|about|approx\w*|around|roughly|near|above|below|over|under|up to"
    r"|at least|at most|(?:less|more|greater) than|between|from|[lg]t|sim"
    r"|[a-z]\w*\s*[=~≈<>≤≥]|[a-z][)\]])[\W_]*)?)"
    r"(?P<number>\d+(?:[.,' ]\d+)*(?:e[-+]?\d+)?)"
    r"(?P<suffix>.*)",
    re.IGNORECASE | re.DOTALL,
)
# A name or a unit, without a second number as in the range "4800 to 5000".
_WORD_SUFFIX = re.compile(r"[\s.:)_-]*(?!to\d|.*\s\d)(?P<word>[^\W\d_].*)", re.DOTALL)
_MAX_INSPECTED_LENGTH = 40
_MAX_NUMBERED_CLASSES = 20
_MAX_CLASS_NUMBER_DIGITS = 3
_MAX_SUBCLASS_NUMBER_DIGITS = 2  # of a number that precedes a subclass, as in "1a"
_MAX_CLASSES_WITH_UNIT = 3


def find_missing_cells(cells: Collection[str]) -> set[str]:
    """Return those of `cells`, the distinct texts of one column, that spell a missing value."""
    texts = {cell: normalize_cell(cell).strip(_ENCLOSING_CHARACTERS) for cell in cells}
    class_names = {
        marker
        for marker, related_names in _RELATED_CLASS_NAMES.items()
        if not related_names.isdisjoint(texts.values())
    }
    return {
        cell
        for cell, text in texts.items()
        if (text in MISSING_MARKERS or _MISSING_VALUE.fullmatch(text)) and text not in class_names
    }


def find_ambiguous_cells(cells: Collection[str]) -> list[str]:
    """Return those of `cells` that can be either a class or a missing value, such as "unknown"."""
    return sorted(
        cell for cell in cells if _AMBIGUOUS_CLASS_NAME.fullmatch(cell.strip(_ENCLOSING_CHARACTERS))
    )


def find_measurement_cells(cells: Collection[str]) -> list[str]:
    """Return the numbers among `cells`, or an empty list if the column holds class names.

    `cells` are the distinct texts of one column, without missing values. A number may have notes,
    as "4800:", "<4000", "4800-5000" and "4800 ± 50 K" do. Class names can start with a number too,
    but are then few short integers, or numbered names such as "1a" and "4.PN".
    """
    matches = {
        cell: match
        for cell in sorted(cells)
        if (match := _NUMBER_WITH_NOTES.fullmatch(normalize_cell(cell[:_MAX_INSPECTED_LENGTH])))
    }
    if 2 * len(matches) <= len(cells):
        return []
    if len({match["number"] for match in matches.values()}) > _MAX_NUMBERED_CLASSES:
        return list(matches)
    numbered_names = _find_numbered_names(matches)
    numbers = [cell for cell in matches if cell not in numbered_names]
    are_short_integers = all(
        number.isdecimal() and len(number) <= _MAX_CLASS_NUMBER_DIGITS for number in numbers
    )
    return [] if are_short_integers or len(numbers) <= _MAX_CLASSES_WITH_UNIT else numbers


def _find_numbered_names(matches: dict[str, re.Match[str]]) -> set[str]:
    """Return the keys of `matches` that are an integer and a name, as opposed to a unit or note."""
    words = {}
    for cell, match in matches.items():
        suffix = _WORD_SUFFIX.fullmatch(match["suffix"])
        if suffix and not match["prefix"] and match["number"].isdecimal():
            words[cell] = suffix["word"]
    word_counts = Counter(words.values())
    # A unit repeats after many numbers, as in "5 Gyr", whereas each class has several subclasses.
    number_count = len({matches[cell]["number"] for cell in words})
    has_subclasses = len(word_counts) > 1 and number_count <= 2 * len(word_counts)
    return {
        cell
        for cell, word in words.items()
        if word_counts[word] == 1
        or (has_subclasses and len(matches[cell]["number"]) <= _MAX_SUBCLASS_NUMBER_DIGITS)
    }
