from stellarnn import _core


def test_info_without_file_prints_instruction_set(run_cli):
    status, stdout, _ = run_cli("info")
    assert status == 0
    assert f"instruction set: {_core.isa}" in stdout


def test_info_optical_prints_requirements(run_cli):
    status, stdout, _ = run_cli("info", "optical")
    assert status == 0
    assert "100 nm within 360-940 nm" in stdout
