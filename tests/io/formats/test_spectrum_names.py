"""Tests of the names that are generated for unnamed spectra."""

from format_helpers import make_arm, write_fits

import stellarnn as snn
from stellarnn.io.formats.spectrum_names import make_row_names


def test_make_row_names_numbers_from_start_of_file():
    assert make_row_names("field", row_count=1) == ["field"]
    assert make_row_names("field", row_count=2) == ["field 1", "field 2"]
    assert make_row_names("field", row_count=1, first_row=9) == ["field 10"]


def test_read_shared_object_name_gets_extension_suffix(tmp_path):
    hdus = make_arm(slice(None), "VEGA"), make_arm(slice(None), "DENEB")
    stars = snn.read(write_fits(tmp_path, *hdus, OBJECT="field"))
    assert list(stars.meta["name"]) == ["field VEGA", "field DENEB"]
