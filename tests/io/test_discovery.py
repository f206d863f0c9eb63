from pathlib import Path

import pytest

import stellarnn as snn
from stellarnn.io.discovery import list_files


def test_list_files_marks_companion_files_as_skipped(tmp_path):
    for name in ("a.fits", ".hidden.fits", "MD5SUM.txt", "README.txt", "notes.docx"):
        (tmp_path / name).touch()
    (tmp_path / "loop").symlink_to(tmp_path)
    files = list_files(tmp_path)
    assert len(files) == 6
    assert [Path(file.path).name for file in files if not file.skip_reason] == ["a.fits"]


def test_read_empty_directory_raises(tmp_path):
    with pytest.raises(ValueError, match="directory holds no spectra"):
        snn.read(tmp_path)


def test_read_directory_accepts_observers_suffixes(faults_directory):
    stars = snn.read(faults_directory / "open/suffixes", wavelength_unit="AA", flux_unit="FLAM")
    assert stars.flux.shape == (5, 100)
