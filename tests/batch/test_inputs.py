import zipfile
from pathlib import Path

import pytest
from batch_helpers import make_inputs

import stellarnn as snn
from stellarnn.batch.problems import NoUsableInputError, Severity


def test_skipped_files_named_and_counted(run_cli, tmp_path, xp_spectra, caplog):
    directory = tmp_path / "in"
    linked_directory = tmp_path / "elsewhere"
    directory.mkdir()
    linked_directory.mkdir()
    xp_spectra[0].write(linked_directory / "a.fits")
    (directory / "link").symlink_to(linked_directory)
    (directory / "notes.docx").touch()
    (directory / "odd.csv").write_text("name,x,y\nA,1,2\nA,2,3\n")
    with zipfile.ZipFile(directory / "more.zip", "w") as archive:
        archive.write(linked_directory / "a.fits", "b.fits")
        archive.writestr("README.txt", "Hello")

    status, stdout, errors = run_cli("predict", "gaia-xp", directory)
    assert status == 0
    assert stdout.count("±") == 10
    assert errors[-1] == "stellarnn: skipped 3 files in total"
    assert len(snn.read(directory)) == 2
    for name in ("notes.docx", "odd.csv", "README.txt"):
        assert name in "".join(errors)
        assert name in caplog.text


def test_map_spectra_bad_file_logged(xp_spectra):
    xp_spectra[:2].write("good.fits")
    Path("bad.fits").write_text("no")
    inputs, problems = make_inputs(["bad.fits", "good.fits"])
    assert inputs.map_spectra(len) == [2]
    assert [(problem.path, problem.severity) for problem in problems] == [
        ("bad.fits", Severity.ERROR)
    ]


def test_map_spectra_all_rejected_raises(xp_spectra):
    def reject_batch(batch):
        raise ValueError("unsuitable")

    xp_spectra[:2].write("a.fits")
    inputs, problems = make_inputs("a.fits")
    with pytest.raises(NoUsableInputError):
        inputs.map_spectra(reject_batch)
    assert list(map(str, problems)) == ["a.fits: unsuitable"]
