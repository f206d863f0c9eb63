import pytest

from stellarnn.io.options import ReadOptions


@pytest.mark.parametrize(
    ("arguments", "error_type", "message"),
    [
        ({"flux_unit": "furlongs"}, ValueError, "flux_unit is 'furlongs'"),
        ({"columns": ["flux"]}, TypeError, "columns must be a mapping"),
        ({"columns": {"colour": "C"}}, ValueError, "role in columns .* not 'colour'"),
    ],
)
def test_read_options_invalid_argument_raises(arguments, error_type, message):
    with pytest.raises(error_type, match=message):
        ReadOptions(**arguments)
