import pytest
from support import assert_same_table, read_table

from stellarnn import diva


def test_estimate_simulated_star_matches_python(run_cli):
    run_cli("diva", "simulate", "--teff", 9100, "--logg", 4, "--ebv", 0.3, "-o", "observed.fits")
    assert run_cli("diva", "estimate", "observed.fits", "--prior", "grid", "-o", "out.fits")[0] == 0
    table = read_table("out.fits")
    table.remove_column("file")
    assert_same_table(table, diva.estimate(diva.Observations.read("observed.fits"), "grid"))
    assert table["teff"][0] == pytest.approx(9100, rel=0.08)
    assert "no observations" in run_cli("diva", "estimate", "out.fits")[2][0]
