import io

import pytest

from stellarnn.tables.astropy_formats import parse_ipac, read_votables


def test_parse_ipac_ignores_unmarked_comments():
    table = parse_ipac(["free text", "\\OBJECT = 'Vega'", "| flux |", "  1.5   "])
    assert table.meta == {"OBJECT": "Vega"}
    assert list(table["flux"]) == [1.5]


def test_read_votables_other_xml_raises():
    with pytest.raises(ValueError, match="not a VOTable"):
        read_votables(io.BytesIO(b'<?xml version="1.0"?><html>Service unavailable</html>'))
