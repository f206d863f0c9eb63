import numpy as np
import pytest
from batch_helpers import make_array_table
from support import read_table

import stellarnn as snn


def test_negative_error_flags_only_one_star(run_cli, xp_spectra):
    table = make_array_table(xp_spectra, 100, source_id=np.arange(100))
    table["error"][70, 5] = -1
    table.write("a.fits")
    assert run_cli("predict", "gaia-xp", "a.fits", "-o", "out.fits") == (0, "", [])
    flags = read_table("out.fits")["flags"]
    assert np.flatnonzero(flags & snn.Flag.INCOMPLETE).tolist() == [70]


@pytest.mark.parametrize("id_column", ["obj_id", "TARGETID", "APOGEE_ID", "specObjID"])
@pytest.mark.parametrize("suffix", ["fits", "ecsv", "parquet"])
def test_results_keep_identifiers_and_requested_columns(run_cli, xp_spectra, id_column, suffix):
    path = f"a.{suffix}"
    identifiers = 2**60 + np.arange(40)
    columns = {id_column: identifiers, "RA": np.arange(40.0), "snr": np.ones(40)}
    make_array_table(xp_spectra, 40, **columns, teff=np.ones(40)).write(path)

    assert run_cli("predict", "gaia-xp", path, "-o", "out.fits", "--keep", "ra,teff")[0] == 0
    results = read_table("out.fits")
    assert results.colnames[:5] == [id_column.lower(), "file", "ra", "teff_input", "teff"]
    assert results[id_column.lower()].tolist() == identifiers.tolist()

    status, stdout, [error] = run_cli("predict", "gaia-xp", path, "--keep", "dec")
    assert status == 1
    assert stdout.count("±") == 200
    assert "no column dec" in error
