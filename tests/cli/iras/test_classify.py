from pathlib import Path

import numpy as np
from support import assert_same_table, read_table

import stellarnn as snn


def test_classify_matches_python_and_sorts_report_by_certainty(run_cli):
    spectra_path = Path("spectra.csv")
    assert run_cli("iras", "simulate", "-n", 70, "-o", spectra_path, "--plot", "out.png")[0] == 0
    # The names get HTML markup and invalid Matplotlib mathtext.
    spectra_path.write_text(spectra_path.read_text().replace("simulated-", "<i>$\\x$"))
    assert (
        run_cli("iras", "classify", spectra_path, "-o", "out.csv", "--report", "page.html")[0] == 0
    )
    table = read_table("out.csv")
    assert_same_table(table, snn.iras.classify(snn.read(spectra_path)))

    page = Path("page.html").read_text()
    assert "60 of 70 spectra" in page
    assert "<i>" not in page
    names_by_certainty = table["name"][np.argsort(table["probability"])]
    cell_endings = [name.removeprefix("<i>") + "<" for name in names_by_certainty]
    assert page.index(cell_endings[0]) < page.index(cell_endings[30])
