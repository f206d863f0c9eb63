import os
import shutil
from pathlib import Path

import pandas
import pyarrow.parquet
import pytest
from batch_helpers import (
    CATALOGUE_ROW_COUNT,
    ROWS_PER_CATALOGUE_FILE,
    make_wide_csv_lines,
    record_calls,
    write_arms,
)
from filelock import FileLock
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn.batch import scheduler

PARTS_OPTIONS = ("-o", "parts", "--parts")
KILLED_STATUS = 9


def count_parts():
    return len(list(Path("parts").glob("part-*")))


def run_until_killed(run_cli, monkeypatch, command, part_count):
    """Run `command` in a child process that dies once it has written `part_count` parts."""
    process_chunk = scheduler.process_chunk

    def process_or_exit(*arguments):
        if count_parts() >= part_count:
            os._exit(KILLED_STATUS)
        return process_chunk(*arguments)

    child_pid = os.fork()
    if child_pid == 0:
        try:
            monkeypatch.setattr(scheduler, "process_chunk", process_or_exit)
            run_cli(*command)
        finally:
            os._exit(0)
    _, wait_status = os.waitpid(child_pid, 0)
    assert os.waitstatus_to_exitcode(wait_status) == KILLED_STATUS


@pytest.mark.filterwarnings("ignore:.*fork:Warning")
def test_killed_run_resumes(run_cli, monkeypatch, catalogue, catalogue_teff):
    command = "predict", "gaia-xp", catalogue, *PARTS_OPTIONS
    run_until_killed(run_cli, monkeypatch, command, part_count=9)
    processed_chunks = record_calls(monkeypatch, scheduler, "process_chunk")
    assert run_cli(*command)[0] == 0
    assert len(processed_chunks) == count_parts() - 9
    table = pandas.read_parquet("parts")
    assert list(table["source_id"]) == list(range(CATALOGUE_ROW_COUNT))
    assert_allclose(table["teff"], catalogue_teff, rtol=1e-5)

    assert "another model" in run_cli("predict", "iras", catalogue, *PARTS_OPTIONS)[2][0]
    one_file_command = "predict", "gaia-xp", catalogue / "xp.fits", *PARTS_OPTIONS
    assert "another input" in run_cli(*one_file_command)[2][0]
    assert run_cli(*one_file_command, "--overwrite")[0] == 0
    assert len(pandas.read_parquet("parts")) == ROWS_PER_CATALOGUE_FILE


def test_resumed_run_writes_complete_report(run_cli, monkeypatch, catalogue):
    command = "predict", "gaia-xp", catalogue / "xp.fits", *PARTS_OPTIONS
    assert run_cli(*command, "--report", "uninterrupted.html")[0] == 0
    max(Path("parts").glob("part-*")).unlink()
    processed_chunks = record_calls(monkeypatch, scheduler, "process_chunk")
    assert run_cli(*command, "--report", "resumed.html")[0] == 0
    assert Path("resumed.html").read_text() == Path("uninterrupted.html").read_text()
    assert len(processed_chunks) == 2 < count_parts()  # the missing one, and that of the examples


def test_bad_row_reported_again_on_resume(run_cli, xp_spectra):
    lines = make_wide_csv_lines(xp_spectra, 100)
    lines[71] = lines[71].rpartition(",")[0]
    Path("a.csv").write_text("\n".join(lines))
    units = "--wavelength-unit", "nm", "--flux-unit", "W / (m2 nm)"
    for _ in range(2):
        status, _, [error] = run_cli("predict", "gaia-xp", "a.csv", *units, *PARTS_OPTIONS)
        assert status == 1
        assert "line 72 " in error
        assert len(error) < 100
        assert len(pandas.read_parquet("parts")) == 99


def test_locked_directory_or_invalid_manifest_rejected(run_cli, xp_spectra):
    xp_spectra.write("a.fits")
    command = "predict", "gaia-xp", "a.fits", *PARTS_OPTIONS
    assert run_cli(*command)[0] == 0
    with FileLock("parts/_run.lock"):
        assert "another run" in run_cli(*command, "--overwrite")[2][0]
    assert "another model" in run_cli("predict", "iras", "a.fits", *PARTS_OPTIONS)[2][0]
    for corrupted_manifest in (b"", b"[1]", b"\xff{"):
        Path("parts/_run.json").write_bytes(corrupted_manifest)
        assert "--overwrite" in run_cli(*command)[2][0]
        assert run_cli(*command, "--overwrite")[0] == 0
    assert len(pandas.read_parquet("parts")) == len(xp_spectra)


def test_saved_infrared_copy_cannot_resume_shipped_run(run_cli):
    snn.iras.simulate(3).write("a.fits")
    snn.load("iras").save("copy.fits")
    assert run_cli("predict", "iras", "a.fits", *PARTS_OPTIONS)[0] == 0
    assert "another model" in run_cli("predict", "copy.fits", "a.fits", *PARTS_OPTIONS)[2][0]


def test_mixed_inputs_share_columns(run_cli, xp_spectra):
    snn.Spectra(xp_spectra.wavelength, xp_spectra.flux[0], meta={"name": "a"}).write("a.fits")
    xp_spectra[:2].write("b.fits")
    assert run_cli("predict", "gaia-xp", "a.fits", "b.fits", *PARTS_OPTIONS)[0] == 0
    table = pyarrow.parquet.read_table("parts").to_pydict()
    assert table["name"] == ["a", None, None]
    assert table["source_id"] == [None, *xp_spectra.meta["source_id"][:2]]


def read_source_ids():
    return sorted(pandas.read_parquet("parts")["source_id"])


def get_part_times():
    return {path.name: path.stat().st_mtime_ns for path in Path("parts").glob("part-*")}


def test_resume_replaced_input_redoes_one_file(run_cli, catalogue):
    content = (catalogue / "xp.csv.gz").read_bytes()
    Path("a.csv.gz").write_bytes(content[: len(content) // 2])
    command = "predict", "gaia-xp", "a.csv.gz", catalogue / "xp.ecsv", *PARTS_OPTIONS
    assert run_cli(*command)[0] == 1
    part_times = get_part_times()
    Path("a.csv.gz").write_bytes(content)
    assert run_cli(*command) == (0, "", [])
    assert read_source_ids() == list(range(2 * ROWS_PER_CATALOGUE_FILE))
    assert part_times.items() < get_part_times().items()


def test_resume_shorter_input_deletes_stale_parts(run_cli, catalogue, xp_spectra):
    shutil.copy(catalogue / "xp.fits", "a.fits")
    command = "predict", "gaia-xp", "a.fits", *PARTS_OPTIONS
    assert run_cli(*command)[0] == 0
    xp_spectra[:2].write("a.fits", overwrite=True)
    assert run_cli(*command)[0] == 0
    assert read_source_ids() == sorted(xp_spectra.meta["source_id"][:2])


@pytest.mark.slow
def test_resume_added_input_keeps_parts_and_removed_input_rejected(run_cli, catalogue):
    first, second = catalogue / "xp.csv.gz", catalogue / "xp.ecsv"
    assert run_cli("predict", "gaia-xp", first, *PARTS_OPTIONS)[0] == 0
    part_times = get_part_times()
    assert run_cli("predict", "gaia-xp", second, first, *PARTS_OPTIONS)[0] == 0
    assert part_times.items() < get_part_times().items()
    status, _, [error] = run_cli("predict", "gaia-xp", second, *PARTS_OPTIONS)
    assert status == 2
    assert "xp.csv.gz" in error
    assert read_source_ids() == list(range(2 * ROWS_PER_CATALOGUE_FILE))


def test_resume_changed_or_added_arm_redoes_arm_group(run_cli, tmp_path, xp_spectra):
    write_arms(tmp_path / "arms", xp_spectra[0], "Vega")
    command = "predict", "gaia-xp", "arms", "--join", *PARTS_OPTIONS
    for channel in ("channel0.fits", "channel3.fits"):
        Path("arms", channel).rename(channel)
    run_cli(*command)
    for channel in ("channel3.fits", "channel0.fits"):
        Path(channel).rename(Path("arms", channel))
        run_cli(*command)
    [first_teff] = pandas.read_parquet("parts")["teff"]
    part_times = get_part_times()
    assert run_cli(*command)[0] == 0
    assert get_part_times() == part_times

    write_arms(tmp_path / "other", xp_spectra[1], "Vega")
    shutil.copy("other/channel2.fits", "arms")
    assert run_cli(*command)[0] == 0
    [second_teff] = pandas.read_parquet("parts")["teff"]
    assert second_teff != first_teff


def test_resume_successful_retry_deletes_marker(run_cli, xp_spectra):
    xp_spectra.write("a.fits")
    command = "predict", "gaia-xp", "a.fits", *PARTS_OPTIONS
    assert run_cli(*command)[0] == 0
    marker = Path("parts/_faults-0000000-000000")
    marker.touch()
    assert run_cli(*command)[0] == 0
    assert not marker.exists()


def test_overwrite_without_output_keeps_earlier_run(run_cli, xp_spectra):
    xp_spectra.write("a.fits")
    Path("empty.csv").write_text("a,b\n1,2\n")
    assert run_cli("predict", "gaia-xp", "a.fits", *PARTS_OPTIONS)[0] == 0
    part_times = get_part_times()
    assert run_cli("predict", "gaia-xp", "empty.csv", *PARTS_OPTIONS, "--overwrite")[0] == 2
    assert run_cli("predict", "gaia-xp", "a.fits", *PARTS_OPTIONS)[0] == 0
    assert get_part_times() == part_times


def run_until_checkpoints(run_cli, monkeypatch, command, checkpoint_count):
    """Run `command`, and interrupt it once it has written `checkpoint_count` checkpoints."""
    process_chunk = scheduler.process_chunk

    def process_or_interrupt(*arguments):
        if len(list(Path("parts").glob("_unverified-*"))) == checkpoint_count:
            raise KeyboardInterrupt
        return process_chunk(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(scheduler, "process_chunk", process_or_interrupt)
        assert run_cli(*command)[0] == 130


def test_resume_interrupted_gzip_stream_uses_checkpoints(run_cli, monkeypatch, catalogue):
    command = "predict", "gaia-xp", catalogue / "xp.csv.gz", *PARTS_OPTIONS
    run_until_checkpoints(run_cli, monkeypatch, command, 3)
    assert count_parts() == 0
    processed_chunks = record_calls(monkeypatch, scheduler, "process_chunk")
    assert run_cli(*command)[0] == 0
    assert len(processed_chunks) == count_parts() - 3
    assert read_source_ids() == list(range(ROWS_PER_CATALOGUE_FILE))
    assert not list(Path("parts").glob("_unverified-*"))


def test_resume_earlier_bad_input_keeps_checkpoints(run_cli, monkeypatch, catalogue):
    command = "predict", "gaia-xp", *PARTS_OPTIONS
    run_until_checkpoints(run_cli, monkeypatch, (*command, catalogue / "xp.csv.gz"), 3)
    Path("bad.zip").write_bytes(b"PK\x03\x04 truncated")
    processed_chunks = record_calls(monkeypatch, scheduler, "process_chunk")
    assert run_cli(*command, "bad.zip", catalogue / "xp.csv.gz")[0] == 1
    assert len(processed_chunks) == count_parts() - 3
    assert read_source_ids() == list(range(ROWS_PER_CATALOGUE_FILE))


def test_resume_changed_input_of_same_size_processed_again(run_cli, xp_spectra):
    xp_spectra[:1].write("a.fits")
    command = "predict", "gaia-xp", "a.fits", *PARTS_OPTIONS
    assert run_cli(*command)[0] == 0
    original_stat = Path("a.fits").stat()
    xp_spectra[1:2].write("a.fits", overwrite=True)
    assert Path("a.fits").stat().st_size == original_stat.st_size
    assert run_cli(*command)[0] == 0
    assert read_source_ids() == [xp_spectra.meta["source_id"][1]]
