from pathlib import Path

import pytest

from stellarnn.cli.options import check_outputs, split_names


def test_split_names_accepts_commas_and_repetition():
    assert split_names(["ra, dec", "snr"]) == ("ra", "dec", "snr")
    assert split_names(None) == ()


def test_check_outputs_same_file_twice_raises():
    with pytest.raises(ValueError, match="two outputs"):
        check_outputs(False, [], table=Path("a.fits"), other_outputs=[Path("a.fits").absolute()])
