def test_profile_prints_positive_rate(run_cli):
    status, stdout, _ = run_cli("profile", "12-5-2", "--rows", 100)
    gradient_row = next(line.split() for line in stdout.splitlines() if "gradient" in line.split())
    assert status == 0
    assert float(gradient_row[-1]) > 0


def test_profile_bad_shape_shows_example(run_cli):
    assert "written as 54-7-7-4" in run_cli("profile", "wide")[2][0]
