"""Formatting of values for terminals and reports."""

import math
from typing import SupportsFloat

# Outside this range of errors, fixed-point notation would need too many digits.
_MIN_FIXED_POINT_ERROR = 1e-9
_MAX_FIXED_POINT_ERROR = 1e9


def sanitize_text(text: object) -> str:
    """Return `text` as one line, with a space in place of each non-printable character.

    This keeps text from a file from sending escape sequences to the terminal.
    """
    return "".join(character if character.isprintable() else " " for character in str(text))


def format_cell(value: object, spec: str) -> str:
    """Return `value` formatted with the format specification `spec`, or "-" for NaN."""
    if spec == "s" or isinstance(value, str):
        return sanitize_text(value)
    if isinstance(value, SupportsFloat) and math.isnan(value):
        return "-"
    return format(value, spec)


def format_with_error(value: float, error: float) -> str:
    """Return "value ± error", both rounded to the second significant digit of `error`."""
    if math.isfinite(value) and _MIN_FIXED_POINT_ERROR < error < _MAX_FIXED_POINT_ERROR:
        decimals = max(1 - math.floor(math.log10(error)), 0)
        return f"{value:.{decimals}f} ± {error:.{decimals}f}"
    value_text = format_cell(value, ".4g")
    if error > 0:
        return f"{value_text} ± {error:.2g}"
    return value_text
