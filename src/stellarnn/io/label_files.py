"""Joining of a separate table of labels to spectra, by identifier or by file name."""

import math
import re
from collections import defaultdict
from itertools import product
from pathlib import Path, PureWindowsPath
from typing import NamedTuple

import numpy as np
from astropy.table import Column, MaskedColumn, Table

from .._utils.output_files import PathLike
from .._utils.validation import Array
from ..spectra.container import Spectra
from ..tables.column_names import normalize_name
from ..tables.identifiers import find_identifiers
from ..tables.label_cells import find_missing_cells
from ..tables.table_file import TableFile
from ..tables.text_cells import MISSING_MARKERS, is_number, normalize_cell, parse_floats
from .columns import Columns
from .spectrum_file import SpectrumFile

_THOUSANDS_SEPARATOR = re.compile(r" |[,.](?=\d{3}[,.])")
# Text that would be parsed as another number: 4,290 as 4.29, and 4800² with a footnote as 48002.
_POSSIBLE_THOUSANDS = re.compile(r"[-+]?[1-9]\d{0,2},\d{3}")
_SUPERSCRIPT_DIGIT = re.compile("[⁰¹²³⁴-⁹]")
_INTEGER = re.compile(r"[-+]?\d{1,15}")  # exact as a float
# A long identifier as a spreadsheet saves it, such as 5.8535E+18.
_ROUNDED_IDENTIFIER = re.compile(r"\d\.\d+e\+?(1[5-9]|2\d)", re.IGNORECASE)
_ZERO_FRACTION = re.compile(r"(?<=\d)\.0$")

_NO_MATCH = -1


class _Conflict(NamedTuple):
    """A row of the label table that matches ambiguously, and the end of the error message."""

    row: int
    reason: str


class _Match(NamedTuple):
    """The result of matching the spectra with one identifier column of the label table."""

    label_key: str
    rows: Array  # for each spectrum, its row in the label table, or _NO_MATCH
    conflicts: list[_Conflict]


def with_labels(spectra: Spectra, path: PathLike) -> Spectra:
    """Add the columns of a label table to the metadata of spectra.

    Rows are matched by an identifier, such as ``name`` or ``source_id``, or by the end of the
    path in ``file``.

    Parameters
    ----------
    spectra : `stellarnn.Spectra`
        Spectra with an identifier or a ``file`` column in ``meta``.
    path : str or path-like
        The table of labels, in any file type that `stellarnn.read` accepts.

    Returns
    -------
    `stellarnn.Spectra`
        The same spectra with a new ``meta``. The labels replace any columns of the same names, and
        are masked for a spectrum that the table does not list, and where a cell such as ``?``
        or ``N/A`` spells a missing value.

    Raises
    ------
    ValueError
        If the table cannot be parsed, matches none of the spectra, or lists an object twice.
    FileNotFoundError
        If ``path`` does not exist.
    """
    labelled_spectra = spectra[:]
    labelled_spectra.meta = join_labels(spectra.meta, path)
    return labelled_spectra


def join_labels(meta: Table, path: PathLike) -> Table:
    """Return a copy of `meta` with the labels in the file `path`, as `with_labels` describes."""
    with SpectrumFile(path).open() as file:
        columns = Columns(file.table, file)
        labels = columns.build_meta()
        label_keys = find_identifiers(labels.colnames)
        meta_keys = find_identifiers(meta.colnames)
        if not meta_keys:
            raise ValueError(
                "the spectra need an identifier in meta, such as name, source_id or file, "
                "to match them with the label table"
            )
        if not label_keys:
            raise ValueError(
                f"the label table needs a column {' or '.join(meta_keys)}, "
                "to match its rows with the spectra"
            )
        for name in labels.colnames:
            if name not in label_keys and labels[name].dtype.kind == "U":
                labels[name] = _parse_text_column(labels[name], file)

        match = _find_best_match(labels, label_keys, meta, meta_keys)
        if match.conflicts:
            row, reason = match.conflicts[0]
            raise ValueError(
                f"{columns.describe_row(row)} lists {labels[match.label_key][row]}{reason}"
            )

    existing_keys = {"file", *map(normalize_name, meta_keys)}
    labels.remove_columns([key for key in label_keys if normalize_name(key) in existing_keys])
    return _add_label_columns(meta, labels, match.rows)


def _add_label_columns(meta: Table, labels: Table, rows: Array) -> Table:
    """Return a copy of `meta` with the columns of `labels[rows]`, masked where nothing matched."""
    result = meta.copy()
    # Targets are looked up in any letter case, and the old errors do not apply to the new labels.
    replaced_names = {name.lower() for name in labels.colnames}
    replaced_names |= {f"{name}_error" for name in replaced_names}
    result.remove_columns([name for name in result.colnames if name.lower() in replaced_names])
    for name in labels.colnames:
        column = labels[name][rows]
        result[name] = MaskedColumn(column, mask=np.ma.getmaskarray(column) | (rows == _NO_MATCH))
    return result


def _parse_text_column(column: Column, file: TableFile) -> Column:
    """Return `column` with its missing values masked, and as numbers if most cells are numbers."""
    texts = np.strings.strip(np.asarray(column))
    distinct_cells = set(texts.tolist())
    missing_cells = {cell for cell in find_missing_cells(distinct_cells) if not _is_finite(cell)}
    # The text reader masks every "NA" and "-", although they can be class names.
    is_masked = np.ma.getmaskarray(column) & ~np.isin(texts, list(MISSING_MARKERS))
    is_missing = is_masked | np.isin(texts, list(missing_cells))
    masked_column = MaskedColumn(column, mask=False)
    masked_column.mask = is_missing
    cells = texts[~is_missing].tolist()
    if not _are_mostly_numbers(cells) or _has_ambiguous_numbers(cells):
        return masked_column

    # Parsing the column as numbers reports the line of each invalid cell.
    table = Table({column.name: np.where(is_missing, "nan", texts)}, meta=file.table.meta)
    numbers = Columns(table, file).read_numbers(column.name)
    if all(map(_INTEGER.fullmatch, cells)):  # which may be class numbers
        numbers = np.nan_to_num(numbers).astype(int)
    return MaskedColumn(numbers, mask=is_missing, unit=column.unit)


def _is_finite(cell: str) -> bool:
    """Return whether `cell` is a finite number."""
    return math.isfinite(parse_floats([normalize_cell(cell)])[0])


def _are_mostly_numbers(cells: list[str]) -> bool:
    """Return whether more than half of `cells` are numbers."""
    texts = (_THOUSANDS_SEPARATOR.sub("", normalize_cell(cell)) for cell in cells)
    return 2 * sum(map(is_number, texts)) > len(cells)


def _has_ambiguous_numbers(cells: list[str]) -> bool:
    """Return whether `cells` have superscript digits, or commas that may all separate thousands."""
    comma_cells = [cell for cell in cells if "," in cell]
    has_thousands = bool(comma_cells) and all(map(_POSSIBLE_THOUSANDS.fullmatch, comma_cells))
    return has_thousands or any(map(_SUPERSCRIPT_DIGIT.search, cells))


def _find_best_match(
    labels: Table, label_keys: list[str], meta: Table, meta_keys: list[str]
) -> _Match:
    """Return the match, among the pairs of identifier columns, that uses the most label rows."""
    all_pairs = list(product(label_keys, meta_keys))
    same_name_pairs = [
        (label_key, meta_key)
        for label_key, meta_key in all_pairs
        if normalize_name(label_key) == normalize_name(meta_key)
    ]
    pairs = same_name_pairs or all_pairs
    matches = [
        _match_rows(labels[label_key], meta[meta_key])
        for label_key, meta_key in pairs
        if not _has_lost_digits(labels[label_key])
    ]
    best = max(matches, key=lambda match: len(set(match.rows)), default=None)
    if best is not None and (best.rows != _NO_MATCH).any():
        return best
    if best is None or len(matches) < len(pairs):
        raise ValueError(
            "the identifiers in the label table are floats, and have lost digits; "
            "save the table again with them as integers or text"
        )
    raise ValueError(f"the column {best.label_key} matches none of the spectra")


def _has_lost_digits(column: Column) -> bool:
    """Return whether the identifiers in `column` were rounded by a conversion to float."""
    if column.dtype.kind == "f":
        max_exact_integer = 2 ** (np.finfo(column.dtype).nmant + 1)
        return bool((np.abs(np.ma.filled(column, 0)) >= max_exact_integer).any())
    cells = (str(cell).replace(",", ".") for cell in column.tolist())
    return any(map(_ROUNDED_IDENTIFIER.fullmatch, cells))


def _normalize_identifiers(column: Column) -> list[str]:
    """Return `column` as comparable text: with single spaces, 7.0 as "7", and "" if masked."""
    identifiers = []
    for cell in column.tolist():
        text = "" if cell is None else normalize_cell(str(cell))
        identifiers.append(_ZERO_FRACTION.sub("", " ".join(text.split())))
    return identifiers


def _match_rows(label_column: Column, meta_column: Column) -> _Match:
    """Return the row of `label_column` for each identifier in `meta_column`."""
    listed_names = _normalize_identifiers(label_column)
    spectrum_names = _normalize_identifiers(meta_column)
    if normalize_name(meta_column.name) == "file":
        row_by_name, conflicts = _index_by_path(listed_names, spectrum_names)
    else:
        row_by_name, conflicts = _index_by_identifier(listed_names)
    rows = np.array([row_by_name.get(name, _NO_MATCH) for name in spectrum_names], int)
    return _Match(label_column.name, rows, conflicts)


def _index_by_identifier(listed_names: list[str]) -> tuple[dict[str, int], list[_Conflict]]:
    """Return the first row of each of `listed_names`, and the rows that repeat a name."""
    row_by_name: dict[str, int] = {}
    conflicts = []
    for row, name in enumerate(listed_names):
        if name in row_by_name:
            conflicts.append(_Conflict(row, " again"))
        elif name:
            row_by_name[name] = row
    return row_by_name, conflicts


def _index_by_path(
    listed_paths: list[str], spectrum_paths: list[str]
) -> tuple[dict[str, int], list[_Conflict]]:
    """Return the row of `listed_paths` for each of `spectrum_paths`, and the ambiguous rows.

    The file names must be equal. Of several such rows, the one that shares the most parent
    directories is taken.
    """
    rows_by_file_name: defaultdict[str, list[int]] = defaultdict(list)
    for row, listed_path in enumerate(listed_paths):
        rows_by_file_name[PureWindowsPath(listed_path).name].append(row)

    path_by_row: dict[int, str] = {}
    conflicts = []
    for path in dict.fromkeys(spectrum_paths):
        candidate_rows = rows_by_file_name.get(Path(path).name)
        if not candidate_rows:
            continue
        scores = {
            row: _count_common_trailing_parts(listed_paths[row], path) for row in candidate_rows
        }
        best_score = max(scores.values())
        best_row, *tied_rows = [row for row in candidate_rows if scores[row] == best_score]
        conflicts += [_Conflict(row, " again") for row in tied_rows]
        if best_row in path_by_row:
            reason = f", which could be {path_by_row[best_row]} or {path}; add their directories"
            conflicts.append(_Conflict(best_row, reason))
        else:
            path_by_row[best_row] = path
    return {path: row for row, path in path_by_row.items()}, conflicts


def _count_common_trailing_parts(first_path: str, second_path: str) -> int:
    """Return the number of trailing components that two paths have in common."""
    # A Windows path accepts both kinds of slash.
    first_parts = reversed(PureWindowsPath(first_path).parts)
    second_parts = reversed(PureWindowsPath(second_path).parts)
    count = 0
    for first_part, second_part in zip(first_parts, second_parts, strict=False):
        if first_part != second_part:
            break
        count += 1
    return count
