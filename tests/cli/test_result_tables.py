import astropy.units as u
from astropy.table import QTable

from stellarnn import Flag
from stellarnn.cli.result_tables import print_results


def test_print_results_merges_errors_and_names_flags(capsys):
    columns = {
        "name": ["Sun"],
        "file": ["a.fits"],
        "teff": [5772.0] * u.K,
        "teff_error": [50.0] * u.K,
        "flags": [int(Flag.EDGE)],
    }
    print_results(QTable(columns))
    _, header, _, row = capsys.readouterr().out.splitlines()
    assert header.split() == ["name", "teff", "(K)", "flags"]
    assert row.split() == ["Sun", "5772", "±", "50", "EDGE"]
