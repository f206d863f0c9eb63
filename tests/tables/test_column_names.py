import pytest

from stellarnn.tables.column_names import split_name_and_unit


@pytest.mark.parametrize(
    ("column_name", "expected"),
    [
        ("mass (kg)", ("mass", "kg")),
        ("flux [Jy]", ("flux", "Jy")),
        ("flux/Jy", ("flux", "Jy")),
        ("flux_jy", ("flux", "jy")),
        ("T(K)", ("T", "K")),
        ("log(g)", ("log(g)", None)),
        ("S/N", ("S/N", None)),
    ],
)
def test_split_name_and_unit(column_name, expected):
    assert split_name_and_unit(column_name, frozenset({"flux"})) == expected
