from pathlib import Path

import pytest

from stellarnn.cli.inputs import ReadArguments


def test_to_read_options_parses_column_roles():
    assert ReadArguments(column=["flux=SCI"]).to_read_options().columns == {"flux": "SCI"}
    with pytest.raises(ValueError, match="flux=SCI, not flux"):
        ReadArguments(column=["flux"]).to_read_options()


def test_bad_files_among_good_ones_set_exit_status(run_cli, tmp_path, xp_spectra):
    for row in range(6):
        xp_spectra[row].write(f"{row}.ecsv")
    Path("3.ecsv").write_text("# %ECSV 1.0\nnonsense")
    Path("labels.csv").write_text("source_id,teff\n1,5000\n")

    status, stdout, errors = run_cli("predict", "gaia-xp", tmp_path, "none.fits")
    assert (status, len(errors), stdout.count("±")) == (1, 4, 25)
    assert "3.ecsv" in errors[0]
    assert "labels.csv" in errors[1]
    assert errors[3] == "stellarnn: skipped 1 file in total"

    assert run_cli("predict", "gaia-xp", "3.ecsv", "-o", "out.csv")[0] == 2
    assert not Path("out.csv").exists()
