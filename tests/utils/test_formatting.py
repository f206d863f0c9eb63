import math

import pytest

from stellarnn._utils.formatting import format_with_error, sanitize_text


@pytest.mark.parametrize(
    ("value", "error", "expected"),
    [
        (5772.4, 61.2, "5772 ± 61"),
        (4.4381, 0.0123, "4.438 ± 0.012"),
        (1e-15, 2e-17, "1e-15 ± 2e-17"),
        (math.nan, math.nan, "-"),
    ],
)
def test_format_with_error_rounds_to_two_digits_of_error(value, error, expected):
    assert format_with_error(value, error) == expected


def test_sanitize_text_replaces_control_characters():
    assert sanitize_text("a\x1b[2J\nb") == "a [2J b"
