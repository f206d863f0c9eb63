import pytest

from stellarnn.diva.instrument.settings import CurveParser, flatten_sections, serialize_value


def test_curve_parser_converts_units_and_sorts():
    curve = CurveParser(0, 1).parse("curve", [["0.9 um", 0.25], ["3000 Angstrom", 0.5]])
    assert serialize_value(curve) == (("300 nm", 0.5), ("900 nm", 0.25))


def test_curve_parser_duplicate_wavelength_raises():
    with pytest.raises(ValueError, match="curve gives the wavelength 300 nm twice"):
        CurveParser(0, 1).parse("curve", [["300 nm", 0.5], ["0.3 um", 0.25]])


def test_flatten_sections_duplicate_key_raises():
    with pytest.raises(ValueError, match="rows is given twice"):
        flatten_sections({"rows": 21, "detector": {"ROWS": 41}})
