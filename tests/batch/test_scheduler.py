import zipfile
from pathlib import Path

import pytest
from batch_helpers import ROWS_PER_CATALOGUE_FILE, make_inputs

import stellarnn as snn
from stellarnn.batch.executors import ClusterOptions, open_executor
from stellarnn.batch.job import ChunkKey, Job
from stellarnn.batch.scheduler import ChunkScheduler


def schedule_files(paths, should_skip=lambda key: False):
    """Return the result for each chunk key."""
    inputs, _ = make_inputs(paths)
    with open_executor(Job(snn.load("gaia-xp")), ClusterOptions()) as executor:
        return dict(ChunkScheduler(inputs, executor, should_skip).iter_results())


def test_iter_read_splits_every_format(catalogue):
    for path in catalogue.iterdir():
        sizes = [len(batch) for batch in snn.iter_read(path)]
        assert sum(sizes) == ROWS_PER_CATALOGUE_FILE, path
        assert max(sizes) < 30, path


def test_iter_results_omits_skipped_chunks(catalogue):
    results = schedule_files(catalogue / "xp.fits", lambda key: key.chunk_index != 1)
    assert list(results) == [ChunkKey(0, 1)]


def test_iter_results_gzipped_text_among_files_gives_one_result(catalogue):
    results = schedule_files([catalogue / "xp.csv.gz", catalogue / "xp.fits"])
    assert len(results[ChunkKey(0, 0)].table) == ROWS_PER_CATALOGUE_FILE
    assert len(results[ChunkKey(1, 0)].table) < ROWS_PER_CATALOGUE_FILE


@pytest.fixture(params=["checksum", "truncated"])
def damaged_gzip(request, catalogue):
    content = bytearray((catalogue / "xp.csv.gz").read_bytes())
    if request.param == "checksum":
        content[-8] ^= 1
    else:
        del content[len(content) // 2 :]
    Path("bad.csv.gz").write_bytes(content)
    return "bad.csv.gz"


def test_predict_only_input_damaged_gzip_gives_no_rows(run_cli, damaged_gzip):
    status, stdout, [error] = run_cli("predict", "gaia-xp", damaged_gzip, "-o", "out", "--parts")
    assert (status, stdout) == (2, "")
    assert error.startswith("stellarnn: bad.csv.gz: the file is damaged")
    assert not list(Path("out").glob("*.parquet"))


@pytest.mark.parametrize("is_zipped", [False, True])
def test_predict_damaged_gzip_keeps_only_other_files(run_cli, xp_spectra, damaged_gzip, is_zipped):
    xp_spectra[:2].write("good.fits")
    paths = [damaged_gzip, "good.fits"]
    if is_zipped:
        with zipfile.ZipFile("all.zip", "w") as archive:
            for path in paths:
                archive.write(path)
        paths = ["all.zip"]
    status, stdout, [error] = run_cli("predict", "gaia-xp", *paths)
    assert status == 1
    assert "bad.csv.gz" in error
    assert sum("±" in line for line in stdout.splitlines()) == 2
