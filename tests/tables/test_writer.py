import pytest
from astropy.table import Table
from support import read_table

from stellarnn.tables.writer import write_table


@pytest.mark.parametrize("suffix", ["csv", "tsv.gz", "fits", "ecsv", "parquet", "vot"])
def test_write_table_text_round_trips(tmp_path, suffix):
    texts = ["=1+1", "007", "true", "α Lyr"]
    write_table(Table({"label": texts, "x": range(4)}), tmp_path / f"a.{suffix}")
    assert list(read_table(tmp_path / f"a.{suffix}")["label"]) == texts
