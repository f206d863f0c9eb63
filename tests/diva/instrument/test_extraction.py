import pytest

from stellarnn import diva
from stellarnn.diva.instrument.extraction import build_extraction


@pytest.mark.parametrize(("method", "expected"), [("sum", 13), ("profile", 6.1)])
def test_effective_rows_match_manual(method, expected):
    effective_rows = build_extraction(diva.Instrument(), method).effective_rows
    assert effective_rows.mean() == pytest.approx(expected, abs=0.1)


def test_trace_offset_shifts_rows():
    assert build_extraction(diva.Instrument(), "sum", trace_offset=2.25).rows == slice(53, 66)
