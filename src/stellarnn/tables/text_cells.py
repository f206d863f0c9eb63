"""Splitting of text into records and cells, and recognition of the numbers in cells."""

import csv
import io
import math
import re
import unicodedata
from collections import deque
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import IO

from .._utils.limits import MAX_UNPACKED_BYTES, MEGABYTE

# The number of the line where a row starts, counted from 1, and the text of the row.
type Record = tuple[int, str]

# The spellings of a missing value.
MISSING_MARKERS = frozenset(
    {"", "--", "-", "NA", "N/A", "n/a", "#N/A", "null", "NULL", "None", "INDEF"}
)

_NUMBER = re.compile(
    r"[-+]?(\d+[.,]?\d*|[.,]\d+)([ed][-+]?\d+)?|[-+]?(nan|inf(inity)?)", re.IGNORECASE
)
_COMMENT = re.compile(r"\s*#(?!N/A|[A-Z/0]+[!?])")  # excludes a spreadsheet's #N/A and #DIV/0!
_CONTENT = re.compile(r"[^\s,;|\"=+-]")  # any character but a separator or a rule ("---")
_TOTAL_LABEL = re.compile(r"((grand|sub) ?)?(totals?|sum|mean|average|median):?", re.IGNORECASE)
_OPENING_QUOTE = re.compile(r'(^|[,;|\s])"')

_MAX_NUMBER_LENGTH = 99
_MAX_QUOTED_LENGTH = 40
_MAX_LINES_PER_CELL = 100
_MAX_LINES_PER_ARRAY_CELL = 2000  # NumPy prints only a few numbers per line

# A cell may hold a whole spectrum. This limit is global to the process, so it is only ever raised.
csv.field_size_limit(max(csv.field_size_limit(), MAX_UNPACKED_BYTES))


def is_number(cell: str) -> bool:
    """Return whether `cell` is a number. Fortran's 1D5, a decimal comma, NaN and inf all count."""
    return len(cell) <= _MAX_NUMBER_LENGTH and _NUMBER.fullmatch(cell) is not None


def is_total_label(cell: str) -> bool:
    """Return whether `cell` labels a spreadsheet's row of totals or averages."""
    return _TOTAL_LABEL.fullmatch(cell) is not None


def parse_floats(cells: Iterable[str]) -> list[float]:
    """Return the value of each of `cells`, or NaN where `is_number` is False."""
    standard_cells = (cell.lower().replace("d", "e").replace(",", ".") for cell in cells)
    return [float(cell) if is_number(cell) else math.nan for cell in standard_cells]


def normalize_cell(cell: str) -> str:
    """Return `cell` with ASCII for a typographic minus, a non-breaking space or a wide digit."""
    return unicodedata.normalize("NFKC", cell).replace("−", "-")


def quote_cell(cell: object) -> str:
    """Return `cell` quoted for an error message, and truncated if it is long."""
    text = str(cell)
    if len(text) > _MAX_QUOTED_LENGTH:
        text = text[:_MAX_QUOTED_LENGTH] + "..."
    return repr(text)


def split_cells(line: str, separator: str) -> list[str]:
    """Return the stripped cells of `line`. The `separator` " " stands for any spaces and tabs."""
    if separator == " ":
        line = line.replace("\t", " ").strip()
    reader = csv.reader([line.replace("\n", " ")], delimiter=separator, skipinitialspace=True)
    return [cell.strip() for cell in next(reader, [])]


def is_row(line: str) -> bool:
    """Return whether `line` has content, as opposed to a comment, a blank line or "----"."""
    return not _COMMENT.match(line) and _CONTENT.search(line) is not None


def has_open_quote(text: str) -> bool:
    """Return whether `text` is a row that opens a quoted cell without closing it."""
    return text.count('"') % 2 == 1 and is_row(text) and _OPENING_QUOTE.search(text) is not None


def iter_lines(stream: IO[bytes], max_length: int) -> Iterator[Record]:
    """Yield each line of the UTF-8 `stream` with its number, and then close the stream.

    Raise `ValueError` for a line of `max_length` characters or more.
    """
    line_number = 0
    with io.TextIOWrapper(stream, encoding="utf-8-sig") as text:
        try:
            while line := text.readline(max_length):
                line_number += 1
                if len(line) == max_length:
                    raise ValueError(
                        f"line {line_number} exceeds the limit of {max_length // MEGABYTE} MB"
                    )
                yield line_number, line.removesuffix("\n")
        except UnicodeDecodeError as error:
            # The decoder works on blocks, so the invalid byte may be several lines ahead.
            line_number += error.object.count(b"\n", 0, error.start) + 1
            raise ValueError(f"line {line_number} is not UTF-8; save the file as UTF-8") from None


def iter_records(lines: Iterator[Record]) -> Iterator[Record]:
    """Yield `lines`, but join those that a quoted cell spans into one record.

    A line whose quote is never closed is yielded alone, so that it invalidates only one row.
    """
    lookahead: deque[Record] = deque()
    while record := (lookahead.popleft() if lookahead else next(lines, None)):
        line_number, text = record
        # The test for a quote is much cheaper than the function call.
        if '"' in text and has_open_quote(text):
            max_line_count = _MAX_LINES_PER_ARRAY_CELL if '"[' in text else _MAX_LINES_PER_CELL
            lookahead.extend(islice(lines, max(max_line_count - len(lookahead), 0)))
            continuation = _pop_continuation_lines(lookahead, max_line_count)
            text = "\n".join([text, *continuation])
        yield line_number, text


def _pop_continuation_lines(lookahead: deque[Record], max_line_count: int) -> list[str]:
    """Remove and return the lines of `lookahead` up to the one that closes an open quote.

    Return no lines if none of the first `max_line_count` closes it.
    """
    texts = []
    for _, text in islice(lookahead, max_line_count):
        texts.append(text)
        if text.count('"') % 2 == 1:
            break
    else:
        return []
    for _ in texts:
        lookahead.popleft()
    return texts
