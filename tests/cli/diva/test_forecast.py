from pathlib import Path

import pytest
from astropy.table import Table


def test_forecast_prism_writes_table_and_plot(run_cli, atlas):
    options = "--instrument", "prism", "--v-mag", 13, "--library", atlas
    status, stdout, _ = run_cli("diva", "forecast", *options, "-o", "out.ecsv", "--plot", "out.png")
    prism_row, diva_row, bayes_row = Table.read("out.ecsv")[:3]
    assert status == 0
    assert Path("out.png").read_bytes()[1:4] == b"PNG"
    assert "Prism / DIVA" in stdout
    assert prism_row["snr"] > 1.5 * diva_row["snr"]
    assert bayes_row["teff"] < 1.2 * prism_row["teff"] < 0.05


@pytest.mark.parametrize("command", [("diva", "forecast"), ("forecast",)])
@pytest.mark.parametrize(
    ("options", "message"),
    [
        (["--plot", "a.doc"], "must end in"),
        (["--frames", 0], "frames"),
        (["--instrument", "none.toml"], "none.toml"),
    ],
)
def test_forecast_bad_usage_prints_one_line(run_cli, command, options, message):
    status, _, [error] = run_cli(*command, *options)
    assert status == 2
    assert message in error
