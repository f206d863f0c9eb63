"""Tests of the definitions of the registered formats."""

from stellarnn.io.formats.base import TABLE_FILE_TYPES
from stellarnn.io.registry import FORMATS


def test_general_formats_limited_to_generic_layouts():
    general_names = {name for name, file_format in FORMATS.items() if file_format.is_general}
    assert general_names == {"arrays", "image", "samples", "wide"}


def test_table_file_types_include_text_and_binary():
    assert {"csv", "ecsv", "fits", "parquet", "votable"} <= TABLE_FILE_TYPES
