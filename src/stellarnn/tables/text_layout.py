"""Detection of the separator, the column names and the first data row of a table in text.

The text may start with a title or comments, and its header may be commented out, followed by a row
of units, or missing.
"""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from itertools import islice
from typing import NamedTuple

from .column_names import compact_name, normalize_name, split_name_and_unit
from .identifiers import is_identifier
from .text_cells import MISSING_MARKERS, is_number, is_row, split_cells

# The table must start within this many lines, and `detect_layout` samples twice as many.
MAX_PREAMBLE_LINES = 300
MAX_SAMPLED_LINES = 2 * MAX_PREAMBLE_LINES
# Up to this many FITS header cards count toward neither limit.
MAX_CARD_LINES = 10_000

_SEPARATORS = (";", "\t", ",", "|")  # in order of preference; whitespace is the fallback
_SAMPLE_ROW_COUNT = 8  # rows from which the separator and the column count are determined
_MAX_HEADER_LENGTH = 1_000_000
# The weights in `_detect_column_count`. They are large, so that the row index only breaks ties.
_TEXT_ROW_WEIGHT = 100
_NUMERIC_ROW_WEIGHT = 2 * _TEXT_ROW_WEIGHT

# The start of "# Columns: wave, err, flux".
_COLUMN_LIST_PREFIX = re.compile(
    r"^[\s#%!]*(?-i:COMMENT\s+)?((columns?|cols|fields|format)\s*[:=]?)?", re.IGNORECASE
)
# A FITS header card, which may be commented out: "NAXIS = 1", "# AIRMASS: 1.1" or "HISTORY text".
_CARD = re.compile(
    r"[\s#]*+(?:[A-Z][A-Z\d_-]*+\s*+(?:=|:\s)|(?:COMMENT|HISTORY|HIERARCH|CONTINUE)(?:\s|$))"
)
# A line such as "# 2: flux error" or "Column (2) flux error".
_NUMBERED_COLUMN = re.compile(
    r"[\s#]*(?:col(?:umn)?\.?)?\s*\(?(?P<number>\d{1,4})\)?[\s:=.-]+(?P<description>[a-z].*)",
    re.IGNORECASE,
)
# An assignment, or a common English word outside brackets.
_PROSE = re.compile(r"[=:]|\b(is|are|in|of|the|from|for|was)\s(?![^(\[]*[)\]])", re.IGNORECASE)
# A line such as "# (nm) (mJy)".
_UNITS_COMMENT = re.compile(r"\s*#++(?:[\s,;|]*+[(\[][^()\[\]]*+[)\]])++\s*")
# A quoted string, a word that ends in brackets (which may contain spaces), or any other word.
_HEADER_WORD = re.compile(r'"[^"]*"|\S*[(\[](?:[^()\[\]]|\([^()]*\))*[)\]]|\S+')


@dataclass(frozen=True)
class TextLayout:
    """The structure of a table in text."""

    separator: str
    column_names: tuple[str, ...] | None  # None if the table has no header
    column_count: int
    data_start: int  # the index of the first line that may hold data


class _SplitLine(NamedTuple):
    """The position of a line among the sampled lines, and its cells."""

    line_index: int
    cells: list[str]


def detect_layout(lines: Sequence[str], quantities: frozenset[str]) -> TextLayout:
    """Return the layout of the table whose file starts with `lines`.

    `quantities` holds the compact column names, such as "flux", by which a header is recognized.
    """
    # The last rows are the least likely to be a title or a header.
    card_count = _count_cards(lines)
    sampled_lines = lines[: card_count + MAX_SAMPLED_LINES]
    sample_rows = list(islice(filter(is_row, reversed(sampled_lines)), _SAMPLE_ROW_COUNT))[::-1]
    if not sample_rows:
        raise _make_missing_table_error(lines, "the file holds no rows")
    separator = _detect_separator(sample_rows)
    finder = _HeaderFinder(
        lines=lines[: card_count + MAX_PREAMBLE_LINES],
        separator=separator,
        column_count=_detect_column_count(sample_rows, separator),
        last_row=split_cells(sample_rows[-1], separator),
        quantities=quantities,
    )
    header, first_row = finder.find_header_and_first_row()
    if header is not None:
        return finder.build_layout_from_header(header)
    if first_row is not None:
        return finder.build_layout_from_first_row(first_row)
    raise _make_missing_table_error(lines, "the file holds no table")


def is_card(line: str) -> bool:
    """Return whether `line` has the form of a FITS header card, with or without a leading "#"."""
    return _CARD.match(line) is not None


def _count_cards(lines: Sequence[str]) -> int:
    return min(sum(map(is_card, lines)), MAX_CARD_LINES)


def _make_missing_table_error(lines: Sequence[str], message: str) -> ValueError:
    """Return an error with `message`, unless the table may start beyond the searched `lines`."""
    if len(lines) > _count_cards(lines) + MAX_PREAMBLE_LINES:
        message = f"the table must start within {MAX_PREAMBLE_LINES} lines; shorten the preamble"
    return ValueError(message)


def _detect_separator(rows: list[str]) -> str:
    """Return the first separator that splits most `rows`.

    Whitespace takes precedence if only it splits them into numbers, as in "1,5 2,5".
    """

    def is_true_for_majority(condition: Callable[[list[str]], bool], separator: str) -> bool:
        match_count = sum(condition(split_cells(row, separator)) for row in rows)
        return 2 * match_count >= len(rows)

    def has_several_cells(cells: list[str]) -> bool:
        return len(cells) > 1

    def has_only_numbers(cells: list[str]) -> bool:
        return len(cells) > 1 and all(is_number(cell) for cell in cells if cell)

    for separator in _SEPARATORS:
        if is_true_for_majority(has_several_cells, separator):
            gives_numbers = is_true_for_majority(has_only_numbers, separator)
            if not gives_numbers and is_true_for_majority(has_only_numbers, " "):
                return " "
            return separator
    return " "


def _detect_column_count(rows: list[str], separator: str) -> int:
    """Return the most common number of cells in `rows`.

    Rows with a number count double, and later rows break ties, so that a title never outweighs
    a single data row.
    """
    scores: Counter[int] = Counter()
    for index, row in enumerate(rows):
        cells = split_cells(row, separator)
        weight = _NUMERIC_ROW_WEIGHT if any(map(is_number, cells)) else _TEXT_ROW_WEIGHT
        scores[len(cells)] += weight + index
    return max(scores, key=scores.__getitem__)


def _split_header(line: str, separator: str) -> list[str]:
    """Return the column names in `line`, which may be a comment.

    If `separator` is whitespace, a unit in brackets stays with the name before it.
    """
    if line.lstrip().startswith("#"):
        line = line.lstrip().lstrip("#")
    if separator != " ":
        return split_cells(line, separator)
    names: list[str] = []
    for word in _HEADER_WORD.findall(line[:_MAX_HEADER_LENGTH]):
        if names and word.startswith(("(", "[")) and not names[-1].endswith((")", "]")):
            names[-1] += " " + word
        else:
            names.append(word.strip('"') or " ")
    return names


def _is_value(cell: str) -> bool:
    return is_number(cell) or cell in MISSING_MARKERS


def _is_unit_row(column_names: Sequence[str], cells: Sequence[str]) -> bool:
    """Return whether `cells`, the row after the header, hold units and not data."""
    pairs = zip(column_names, cells, strict=True)
    has_identifier = any(cell for name, cell in pairs if is_identifier(name))
    return not has_identifier and not any(is_number(cell) or "," in cell for cell in cells)


@dataclass(frozen=True)
class _HeaderFinder:
    """The search for the header in `lines`, once the separator and the column count are known."""

    lines: Sequence[str]
    separator: str
    column_count: int
    last_row: list[str]  # the cells of the last sampled row, as an example of the data
    quantities: frozenset[str]

    def find_header_and_first_row(self) -> tuple[_SplitLine | None, _SplitLine | None]:
        """Return the last header with a known name above the data, and the first other row.

        Only lines with the table's number of cells are considered. Either result may be None.
        """
        header = None
        first_row = None
        min_filled_count = min(self.column_count, 2)
        # Above other data, a line that resembles a card may be the header or a row.
        has_numeric_data = all(map(_is_value, self.last_row))
        for index, line in enumerate(self.lines):
            if has_numeric_data and is_card(line):
                continue
            cells = _split_header(line, self.separator)
            filled_cells = [cell for cell in cells if cell]
            if len(cells) != self.column_count or len(filled_cells) < min_filled_count:
                continue
            has_known_name = any(map(self._is_known_name, cells))
            if has_known_name and (is_row(line) or self._is_commented_header(line, cells)):
                header = _SplitLine(index, cells)
            elif is_row(line):
                first_row = first_row or _SplitLine(index, cells)
                is_data_below_header = header is not None and any(map(is_number, cells))
                if is_data_below_header or all(map(is_number, filled_cells)):
                    break
        return header, first_row

    def build_layout_from_header(self, header: _SplitLine) -> TextLayout:
        """Return the layout for `header`. A row of units below it is merged into the names."""
        for index in range(header.line_index + 1, len(self.lines)):
            line = self.lines[index]
            if not is_row(line) and not _UNITS_COMMENT.fullmatch(line):
                continue
            cells = split_cells(line.lstrip().lstrip("#"), self.separator)
            if len(cells) != self.column_count or not _is_unit_row(header.cells, cells):
                break
            units = [cell.strip("()[]") for cell in cells]
            pairs = zip(header.cells, units, strict=True)
            names = [f"{name} [{unit}]" if unit else name for name, unit in pairs]
            return self._make_layout(names, data_start=index + 1)
        return self._make_layout(header.cells, data_start=header.line_index + 1)

    def build_layout_from_first_row(self, first_row: _SplitLine) -> TextLayout:
        """Return the layout of a table without known names: `first_row` is a header or data."""
        first_cell, *other_cells = first_row.cells
        # pandas writes an empty name for the index, which holds the names of the stars.
        if not first_cell and self.last_row[0] and self.column_count > 3:
            return self._make_layout(["name", *other_cells], data_start=first_row.line_index + 1)

        if is_number(first_cell) or all(map(_is_value, first_row.cells)):
            data_start = self._find_data_start(first_row.line_index)
            return self._make_layout(self._find_names_in_comments(data_start), data_start)
        return self.build_layout_from_header(first_row)

    def _make_layout(self, column_names: Sequence[str] | None, data_start: int) -> TextLayout:
        names = None if column_names is None else tuple(column_names)
        return TextLayout(self.separator, names, self.column_count, data_start)

    def _is_quantity(self, column_name: str) -> bool:
        name, _ = split_name_and_unit(column_name, self.quantities)
        return compact_name(name) in self.quantities

    def _is_known_name(self, column_name: str) -> bool:
        is_common_identifier = normalize_name(column_name) in ("name", "source_id", "file")
        return is_common_identifier or self._is_quantity(column_name)

    def _is_commented_header(self, comment: str, cells: Sequence[str]) -> bool:
        """Return whether `comment`, whose `cells` include a known name, is the header.

        "# Teff = 5777" and "# flux in Jy" are not, nor is "# Name Vega A0V" above pure numbers.
        """
        if _PROSE.search(comment) or _NUMBERED_COLUMN.match(comment):
            return False
        if not all(map(is_number, self.last_row)):
            return True
        plausible_names = [cell for cell in cells if self._is_known_name(cell) or is_number(cell)]
        return len(plausible_names) > 1 or any(map(self._is_quantity, cells))

    def _find_data_start(self, first_row_index: int) -> int:
        """Return the index of the first data line of a table without a header.

        A line above `first_row_index` that starts with a number is an invalid row, not a title.
        """
        for index, line in enumerate(self.lines[:first_row_index]):
            if is_row(line) and is_number(split_cells(line, self.separator)[0]):
                return index
        return first_row_index

    def _find_names_in_comments(self, data_start: int) -> list[str] | None:
        """Return the column names that the lines above `data_start` list, or None.

        They may be numbered, one per line, or be listed as in "# Columns: wave, err, flux".
        """
        comments = self.lines[:data_start]
        candidates = [self._parse_numbered_names(comments)]
        for comment in comments:
            text = _COLUMN_LIST_PREFIX.sub("", comment, count=1)
            if not _PROSE.search(text) and not is_card(text):
                candidates += [_split_header(text, separator) for separator in (*_SEPARATORS, " ")]
        filled_count = sum(map(bool, self.last_row))
        for names in candidates:
            if sum(map(self._is_known_name, names)) < 2:
                continue
            if len(names) == self.column_count:
                return names
            # A comment does not list the empty columns that extra separators leave.
            if len(names) == filled_count and len(self.last_row) == self.column_count:
                remaining_names = iter(names)
                return [next(remaining_names) if cell else "" for cell in self.last_row]
        return None

    def _parse_numbered_names(self, comments: Sequence[str]) -> list[str]:
        """Return a name for each column from `comments` such as "# 2: err", or else "col2"."""
        names = {}
        for comment in comments:
            if match := _NUMBERED_COLUMN.match(comment):
                names[int(match["number"])] = self._extract_name(match["description"])
        return [names.get(number, f"col{number}") for number in range(1, self.column_count + 1)]

    def _extract_name(self, description: str) -> str:
        """Return the column name in a `description` like "Flux error (Jy)" or "Air wavelength"."""
        words = re.findall(r"\w+", description)[:2]
        candidates = [" ".join(words), *words]
        name = next(filter(self._is_known_name, candidates), words[0])
        unit = re.search(r"[(\[].*[)\]]", description)
        return f"{name} {unit[0]}" if unit else name
