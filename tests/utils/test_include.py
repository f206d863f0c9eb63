from pathlib import Path

import stellarnn as snn


def test_get_include_contains_c_header():
    assert (Path(snn.get_include()) / "stellarnn.h").is_file()
