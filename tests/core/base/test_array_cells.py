import pytest
from hypothesis import given
from hypothesis import strategies as st
from numpy.testing import assert_array_equal

from stellarnn._core.base.array_cells import ARRAY_MARKER, extract_arrays

pytestmark = pytest.mark.kernel


@given(
    numbers=st.lists(st.floats(allow_infinity=False), min_size=2, max_size=30),
    number_format=st.sampled_from(["{!r}", "{:.8g}", "{:.3E}", "{:.12f}"]),
    punctuation=st.sampled_from([("[", ",", "]"), ("(", ", ", ")")]),
)
def test_extract_arrays_matches_python_float(numbers, number_format, punctuation):
    opening, separator, closing = punctuation
    texts = [number_format.format(number).replace("NAN", "NaN") for number in numbers]
    cell = opening + separator.join(texts) + closing
    lines, values, offsets = extract_arrays([f'µ,"a, b","{cell}",7'])
    assert lines == [f'µ,"a, b",{ARRAY_MARKER}0,7']
    assert offsets == [0, len(texts)]
    assert_array_equal(values, [float(text) for text in texts])


@given(st.text('"[](),0123456789.e-n ', max_size=40))
def test_extract_arrays_other_text_unchanged(line):
    [marked_line], values, offsets = extract_arrays([line])
    assert marked_line.count(ARRAY_MARKER) == len(offsets) - 1
    if len(values) == 0:
        assert marked_line == line
