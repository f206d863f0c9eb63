from pathlib import Path

import numpy as np
from astropy.table import Table

from stellarnn import iras


def test_reproduce_with_data_writes_tables_and_report(run_cli):
    iras.simulate(170, seed=4).write("data.fits")
    status, stdout, _ = run_cli("iras", "reproduce", "-o", "out", "--data", "data.fits")
    table = Table.read("out/confusion-simulated.ecsv")
    confusion = np.column_stack([table[name] for name in table.colnames[1:]])
    assert (status, confusion.sum(), confusion[6].sum()) == (0, 2000, 735)
    assert 0.6 < confusion.trace() / 2000 < 0.95
    assert confusion.diagonal().all()
    assert "On 85 real spectra" in stdout
    assert "cross-validated" in Path("out/report.html").read_text()
