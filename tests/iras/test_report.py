import numpy as np

import stellarnn as snn
from stellarnn.iras.report import ReviewReport


def test_review_report_counts_but_omits_unusable_spectra(tmp_path):
    spectra = snn.iras.simulate(3)
    flux = spectra.flux.copy()
    flux[1] = np.nan
    report = ReviewReport()
    report.add_prediction(
        snn.load("iras").predict_with_sources(snn.Spectra(spectra.wavelength, flux))
    )
    report.build_page().write(tmp_path / "page.html")
    page = (tmp_path / "page.html").read_text()
    assert [example.name for example in report.examples] == ["Row 0", "Row 2"]
    assert "2 of 3 spectra" in page
    assert "1 were unusable" in page
