from stellarnn.tables.ecsv import parse_ecsv

HEADER = [
    "# %ECSV 1.0",
    "# ---",
    "# datatype:",
    "# - {name: x, datatype: int64}",
    "# - {name: flux, unit: Jy, datatype: string, subtype: 'float32[2]'}",
    "x flux",
]


def test_parse_ecsv_arrays_keep_dtype_and_unit():
    table = parse_ecsv(HEADER, [(7, '1 "[1.5, 2]"')], on_row_error=None)
    assert table["flux"].tolist() == [[1.5, 2]]
    assert table["flux"].dtype == "float32"
    assert table["flux"].unit == "Jy"


def test_parse_ecsv_reports_and_skips_invalid_row():
    errors = []
    records = [(7, '1 "[1, 2]"'), (8, 'x "[1, 2]"'), (9, '3 "[1, 2]"')]
    table = parse_ecsv(HEADER, records, errors.append)
    assert list(table["x"]) == [1, 3]
    assert list(table.meta["lines"]) == [7, 9]
    assert errors == ["line 8 does not fit the columns that the header declares"]
