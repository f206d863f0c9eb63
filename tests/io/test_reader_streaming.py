"""Reading files in chunks: bad rows, limits and memory."""

import gzip
import tracemalloc

import pytest
from batch_helpers import make_wide_csv_lines
from support import make_toy_spectra

import stellarnn as snn
from stellarnn.tables import chunks


@pytest.fixture(autouse=True)
def use_small_chunks(monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 17)


def measure_peak_memory(path, star_count):
    """Return the peak number of bytes that streaming a new file of `star_count` stars takes."""
    uncompressed_path = path.with_name(path.name.removesuffix(".gz"))
    sample_count = 100 if "csv" in path.name else 1000
    make_toy_spectra(star_count, sample_count=sample_count).write(uncompressed_path)
    if path.suffix == ".gz":  # the content identifies it as gzip
        uncompressed_path.write_bytes(gzip.compress(uncompressed_path.read_bytes(), 1))
    tracemalloc.start()
    try:
        assert sum(map(len, snn.iter_read(uncompressed_path))) == star_count
        _, peak_bytes = tracemalloc.get_traced_memory()
        return peak_bytes
    finally:
        tracemalloc.stop()


def test_iter_read_long_spectrum_never_split(monkeypatch, tmp_path, library):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 16)
    library[:20].write(tmp_path / "a.csv")
    shapes = [batch.flux.shape for batch in snn.iter_read(tmp_path / "a.csv")]
    assert shapes == 20 * [(1, 673)]


def test_read_row_of_totals_raises(tmp_path, xp_spectra):
    total_line = "Total," + ",".join(map(str, xp_spectra.flux.value[:3].sum(axis=0)))
    (tmp_path / "a.csv").write_text("\n".join([*make_wide_csv_lines(xp_spectra, 3), total_line]))
    with pytest.raises(ValueError, match="line 5"):
        snn.read(tmp_path / "a.csv", wavelength_unit="nm", flux_unit="W / (m2 nm)")


def test_read_empty_tsv_cell_masked(tmp_path):
    path = tmp_path / "a.tsv"
    path.write_text("wave (nm)\tflux (Jy)\terr\n4\t1\t.1\n5\t\t.1\n6\t1\t\n7\t1\t.1")
    assert snn.read(path).mask.tolist() == [[False, True, True, False]]


@pytest.mark.parametrize(
    ("text", "limit"),
    [("# note\n" * 700 + "wave,flux\n1,2\n", "300 lines"), ("1," * 9_000_000, "16 MB")],
    ids=["comments", "line"],
)
def test_read_exceeded_limit_named(tmp_path, text, limit):
    (tmp_path / "a.csv").write_text(text)
    with pytest.raises(ValueError, match=limit):
        snn.read(tmp_path / "a.csv")


@pytest.mark.parametrize("suffix", ["fits", "ecsv", "csv.gz"])
def test_iter_read_memory_independent_of_star_count(tmp_path, suffix):
    large_peak = measure_peak_memory(tmp_path / f"large.{suffix}", 400)
    small_peak = measure_peak_memory(tmp_path / f"small.{suffix}", 100)
    assert large_peak < 1.5 * small_peak + 1e6
