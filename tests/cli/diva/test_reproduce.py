from pathlib import Path

import numpy as np
import pytest
from astropy.table import Table


@pytest.mark.slow
def test_reproduce_quick_writes_tables_and_report(run_cli, tmp_path):
    status, stdout, _ = run_cli("diva", "reproduce", "--quick", "-o", tmp_path)
    assert status == 0
    assert "does not hold" in stdout

    errors = Table.read("errors.ecsv")
    single_frame = errors[errors["frames"] == 1]
    assert len(single_frame) == 7 * 5 * 2 * 2
    bright_error = np.median(single_frame["teff"][single_frame["v_mag"] == 8])
    faint_error = np.median(single_frame["teff"][single_frame["v_mag"] == 12])
    assert 0.005 < bright_error < 0.04 < faint_error < 0.1

    verdicts = dict(Table.read("claims.ecsv").iterrows("claim", "verdict"))
    assert len(verdicts) == 24
    assert verdicts["UV improves E(B-V)"] == "holds"
    assert verdicts["UV takes log g in L3 from 0.85 to 0.15"] == "does not hold"
    assert Table.read("classifier.ecsv")["right"].min() > 0.7

    page = Path("report.html").read_text()
    assert all(f"Fig. {number}." in page for number in range(1, 9))
    assert page.count("src=") == page.count('src="data:')


@pytest.mark.slow
def test_reproduce_other_library_repeats_same_tables(run_cli, tmp_path, atlas):
    command = "diva", "reproduce", "--quick", "--library", atlas, "-o", tmp_path
    assert run_cli(*command)[0] == 0
    first_tables = {path: path.read_text() for path in tmp_path.glob("*.ecsv")}
    assert "not tested" in first_tables[tmp_path / "claims.ecsv"]

    status, _, errors = run_cli(*command)
    assert status == 2
    assert "--overwrite" in errors[0]
    assert run_cli(*command, "--overwrite")[0] == 0
    assert first_tables == {path: path.read_text() for path in first_tables}
