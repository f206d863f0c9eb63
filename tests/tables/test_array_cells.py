import numpy as np
import pytest
from file_helpers import write_text
from numpy.testing import assert_array_equal

import stellarnn as snn
from stellarnn.tables.array_cells import parse_array_columns

CSV_TEMPLATE = 'name,wavelength (nm),flux (Jy)\na,"[400,500]","[1.5D1,{}]"\n'


def test_parse_array_columns_blank_cell_becomes_nan():
    names, matrix = parse_array_columns([(1, 'a,"[1,2]"'), (2, "b,null")], ",", column_count=2)
    assert names == ("a", "b")
    assert_array_equal(matrix, [[1, 2], [np.nan, np.nan]])


def test_parse_array_columns_unequal_lengths_return_none():
    assert parse_array_columns([(1, '"[1,2]"'), (2, '"[1,2,3]"')], ",", column_count=1) is None


def test_read_array_cell_with_fortran_exponents(tmp_path):
    path = write_text(tmp_path, CSV_TEMPLATE.format("2d-1"))
    assert snn.read(path).flux.value[0] == pytest.approx([15, 0.2])


def test_read_array_cell_invalid_number_error_names_line(tmp_path):
    path = write_text(tmp_path, CSV_TEMPLATE.format("2x"))
    with pytest.raises(ValueError, match=r"line 2: flux .*'2x'.* number"):
        snn.read(path)
