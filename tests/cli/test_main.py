import pytest
from support import run_python


@pytest.mark.parametrize("arguments", [["nothing"], ["demo", "--seed", "x"], ["demo", "none.fits"]])
def test_bad_usage_prints_one_line(run_cli, arguments):
    status, stdout, errors = run_cli(*arguments)
    assert (status, stdout, len(errors)) == (2, "", 1)


def test_forecast_has_same_options_as_diva_forecast(run_cli):
    top_level_help = run_cli("forecast", "--help")[1]
    diva_help = run_cli("diva", "forecast", "--help")[1]
    assert "--instrument" in top_level_help
    assert top_level_help == diva_help.replace("diva forecast", "forecast")


def test_import_loads_no_heavy_library():
    code = (
        "import sys, stellarnn.cli; print(*{'astropy', 'scipy', 'matplotlib'} & set(sys.modules))"
    )
    assert run_python(code) == ""
