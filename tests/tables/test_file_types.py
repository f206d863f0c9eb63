from pathlib import Path

import pytest

from stellarnn.tables.file_types import get_file_type


def test_get_file_type_ignores_case_and_gzip():
    assert get_file_type(Path("a.FIT.gz")) == "fits"


def test_get_file_type_unknown_suffix_lists_choices():
    with pytest.raises(ValueError, match=r"a\.docx: .*\.fits"):
        get_file_type(Path("a.docx"))
