"""Parsing of ECSV rows, with a fast path for arrays and a search for invalid rows."""

import csv
import re
from collections.abc import Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
from astropy.io import ascii
from astropy.table import Column, MaskedColumn, Table
from astropy.table.meta import YamlParseError, get_header_from_yaml

from .._utils.validation import Array
from .array_cells import has_array_records, parse_array_columns
from .errors import RowErrorHandler, translate_parser_errors
from .text_cells import Record, has_open_quote


def parse_ecsv(
    header: Sequence[str], records: Sequence[Record], on_row_error: RowErrorHandler
) -> Table:
    """Return the table in `records`. `header` holds the YAML lines and the line of column names.

    `meta["lines"]` holds the line number of each row.
    """
    rows = [(number, text) for number, text in records if text.strip() and not text.startswith("#")]
    if has_array_records(rows):
        with suppress(ValueError, OverflowError):
            table = _parse_array_rows(header, rows)
            if table is not None:
                return table
    if rows and not any(has_open_quote(text) for _, text in rows):
        with suppress(ValueError, csv.Error):
            return _parse_with_astropy(header, rows)

    # Astropy cannot shape a column of arrays that is empty or has an invalid cell. Without the
    # subtype, the arrays stay text.
    text_header = [line.replace("subtype:", "description:") for line in header]
    empty_table = _parse_with_astropy(text_header, [])  # raises if the header itself is invalid
    if not rows:
        return empty_table
    return _parse_with_astropy(text_header, _select_valid_rows(text_header, rows, on_row_error))


def _get_missing_markers(header: Sequence[str]) -> tuple[str, ...]:
    """Return the spellings of a missing value in a file with `header`."""
    # Gaia's archive writes commas and null. Astropy writes neither, so its "null" is a string.
    if any(re.match(r"#\s*delimiter: .,", line) for line in header):
        return ("", "null")
    return ("",)


def _get_line_numbers(rows: Sequence[Record]) -> Array:
    return np.array([line_number for line_number, _ in rows], int)


def _parse_with_astropy(header: Sequence[str], rows: Sequence[Record]) -> Table:
    """Return the table in `rows`, or raise `ValueError` or `csv.Error` if any is invalid."""
    lines = [*header, *(text for _, text in rows)]
    fill_values = [(marker, "0") for marker in _get_missing_markers(header)]
    with translate_parser_errors():
        table = ascii.read(lines, format="ecsv", guess=False, fill_values=fill_values)
    if len(table) != len(rows):
        raise ValueError("a quotation mark is not closed")
    table.meta["lines"] = _get_line_numbers(rows)
    return table


def _select_valid_rows(
    header: Sequence[str], rows: list[Record], on_row_error: RowErrorHandler
) -> list[Record]:
    """Return the `rows` that Astropy can parse, and report the others, found by bisection."""
    with suppress(ValueError, csv.Error):
        _parse_with_astropy(header, rows)
        return rows
    if len(rows) == 1:
        [(line_number, _)] = rows
        on_row_error(f"line {line_number} does not fit the columns that the header declares")
        return []
    middle = len(rows) // 2
    first_half = _select_valid_rows(header, rows[:middle], on_row_error)
    second_half = _select_valid_rows(header, rows[middle:], on_row_error)
    return first_half + second_half


def _parse_array_rows(header: Sequence[str], rows: Sequence[Record]) -> Table | None:
    """Return the table, or None unless it has only numbers, text and regular arrays of floats."""
    schema = _parse_schema(tuple(header))
    if schema is None:
        return None
    specs = schema["datatype"]
    raw_columns = parse_array_columns(rows, schema.get("delimiter", " "), len(specs))
    if raw_columns is None:
        return None
    missing_markers = _get_missing_markers(header)
    columns = []
    for spec, raw_column in zip(specs, raw_columns, strict=True):
        column = _build_column(spec, raw_column, missing_markers)
        if column is None:
            return None
        columns.append(column)
    meta = schema["meta"] | {"lines": _get_line_numbers(rows)}
    return Table(columns, meta=meta, copy=False)


@lru_cache(maxsize=8)
def _parse_schema(header: tuple[str, ...]) -> dict[str, Any] | None:
    """Return the YAML document in `header`, or None if it is invalid or describes mixin columns.

    It is cached because parsing it takes longer than parsing hundreds of rows.
    """
    # The first line states the ECSV version, and the last holds the column names.
    yaml_lines = [line.lstrip().removeprefix("#") for line in header[1:-1]]
    try:
        schema = get_header_from_yaml(yaml_lines)
    except YamlParseError:
        return None
    match schema:
        case {"datatype": [*specs]} if all(map(_is_valid_spec, specs)):
            meta = schema.get("meta", {})
        case _:
            return None
    with translate_parser_errors():
        meta = dict(meta)  # YAML gives a mapping, or a list of pairs
    if "__serialized_columns__" in meta or not isinstance(schema.get("delimiter", " "), str):
        return None
    return schema | {"meta": meta}


def _is_valid_spec(spec: object) -> bool:
    """Return whether `spec`, the YAML entry of one column, names its types by strings."""
    return (
        isinstance(spec, Mapping)
        and isinstance(spec.get("datatype"), str)
        and isinstance(spec.get("subtype", ""), str)
    )


def _build_column(
    spec: Mapping[str, Any], raw_column: Array | tuple[str, ...], missing_markers: Sequence[str]
) -> Column | None:
    """Return the column that the YAML entry `spec` describes, or None if Astropy must parse it."""
    attributes = {key: spec.get(key) for key in ("name", "unit", "description", "meta")}
    if isinstance(raw_column, np.ndarray):
        float_type = re.match(r"float\d+", spec.get("subtype", ""))
        if float_type is None:
            return None
        with translate_parser_errors():
            return Column(raw_column.astype(float_type[0], copy=False), copy=False, **attributes)

    mask = [cell in missing_markers for cell in raw_column]
    if spec["datatype"] in ("bool", "object") or ("subtype" in spec and not all(mask)):
        return None
    cells = ["0" if cell in missing_markers else cell for cell in raw_column]
    dtype = spec["datatype"].replace("string", "U")
    with translate_parser_errors():
        values = np.array(cells, dtype)
        if any(mask):
            return MaskedColumn(values, mask=mask, **attributes)
        return Column(values, **attributes)
