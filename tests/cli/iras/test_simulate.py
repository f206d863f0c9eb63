from pathlib import Path


def test_simulate_one_class_prints_table_and_plots(run_cli):
    status, stdout, _ = run_cli("iras", "simulate", "-n", 3, "--label", 6, "--plot", "out.png")
    labels = [line.split()[1] for line in stdout.splitlines() if line.startswith("simulated-")]
    assert status == 0
    assert labels == ["6", "6", "6"]
    assert Path("out.png").read_bytes()[1:4] == b"PNG"
