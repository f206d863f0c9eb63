import stat
import subprocess
import sys

import pytest

from stellarnn._utils.output_files import atomic_write, check_output

WRITE_STATEMENTS = {
    "a.fits": "snn.load('gaia-xp').save(path, overwrite=True)",
    "a.onnx": "snn.load('gaia-xp').to_onnx(path, overwrite=True)",
    "a.csv": "snn.library()[:99].write(path, overwrite=True)",
}


@pytest.mark.parametrize("name", WRITE_STATEMENTS)
def test_atomic_write_full_disk_keeps_previous_file(tmp_path, name):
    path = tmp_path / name
    path.write_text("previous")
    statements = [
        "import resource, stellarnn as snn",
        f"path = {name!r}",
        "resource.setrlimit(resource.RLIMIT_FSIZE, (50_000, 50_000))",
        WRITE_STATEMENTS[name],
    ]
    command = [sys.executable, "-c", "\n".join(statements)]
    process = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True)
    assert "OSError" in process.stderr
    assert list(tmp_path.iterdir()) == [path]
    assert path.read_text() == "previous"


def test_atomic_write_replaces_link_target_on_exit(tmp_path):
    target = tmp_path / "a"
    target.write_text("previous")
    target.chmod(0o600)
    link = tmp_path / "link"
    link.symlink_to(target)
    with atomic_write(link, overwrite=True) as temporary_path:
        temporary_path.write_text("new")
        assert target.read_text() == "previous"
    assert link.is_symlink()
    assert target.read_text() == "new"
    assert stat.S_IMODE(target.stat().st_mode) == 0o600


def test_check_output_hard_link_to_input_raises(tmp_path):
    (tmp_path / "a").touch()
    (tmp_path / "b").hardlink_to(tmp_path / "a")
    with pytest.raises(FileExistsError, match="is an input"):
        check_output(tmp_path / "b", overwrite=True, inputs=[tmp_path / "a"])
