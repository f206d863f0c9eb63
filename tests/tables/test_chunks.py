import pytest
from astropy.table import Table

from stellarnn.tables import chunks
from stellarnn.tables.table_file import TableFile
from stellarnn.tables.writer import write_table


@pytest.mark.parametrize("suffix", ["csv", "ecsv.gz", "parquet"])
def test_iter_table_chunks_yields_each_row_once(tmp_path, monkeypatch, suffix):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1000)
    write_table(Table({"source_id": range(100), "x": range(100)}), tmp_path / f"a.{suffix}")
    with TableFile(tmp_path / f"a.{suffix}").open() as file:
        tables = [chunk.read_table(pytest.fail) for chunk in chunks.iter_table_chunks(file)]
    assert len(tables) > 1
    assert [value for table in tables for value in table["source_id"]] == list(range(100))
