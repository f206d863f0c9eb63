import pytest
from astropy.table import Table
from support import read_table

from stellarnn.tables import streaming_writer


@pytest.mark.parametrize("suffix", ["fits", "csv", "ecsv", "parquet", "vot"])
def test_write_tables_later_batch_widens_columns(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(streaming_writer, "_ROWS_PER_WRITE", 1)
    tables = [Table({"name": ["a"], "x": [1]}), Table({"name": ["longer"], "x": [2.5]})]
    streaming_writer.write_tables(tables, tmp_path / f"a.{suffix}", overwrite=False)
    assert list(read_table(tmp_path / f"a.{suffix}").iterrows()) == [("a", 1), ("longer", 2.5)]
