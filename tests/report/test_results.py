"""The page that `Model.report` writes."""

import numpy as np
from model_helpers import train_toy_classifier, train_toy_regressor
from support import make_toy_spectra

import stellarnn as snn


def test_report_shows_intervals_of_predict(tmp_path, xp_spectra):
    model = snn.load("gaia-xp")
    model.report(xp_spectra[0], tmp_path / "page.html")
    result = model.predict(xp_spectra[0], interval=0.95)[0]
    page = (tmp_path / "page.html").read_text()
    assert f">{result['teff_low'].value:.5g}<" in page
    assert f">{result['teff_high'].value:.5g}<" in page


def test_report_unusable_classification_has_no_class(tmp_path):
    spectrum = snn.iras.simulate(1)
    unusable = snn.Spectra(spectrum.wavelength, np.nan * spectrum.flux)
    snn.load("iras").report(unusable, tmp_path / "page.html")
    assert (tmp_path / "page.html").read_text().count(">-</td>") == 3


def test_report_many_stars_escapes_names_and_stays_small(tmp_path):
    stars = make_toy_spectra(5000, 1)
    stars.meta["name"] = ["<script>$x_"] * len(stars)
    train_toy_regressor().report(stars, tmp_path / "report.html")
    page = (tmp_path / "report.html").read_text()
    assert "<script>" not in page
    assert "&lt;script&gt;$x_" in page
    assert "5,000 spectra" in page
    assert len(page) < 3e6


def test_report_classifier_plots_each_star(tmp_path):
    stars = make_toy_spectra(5000, 1)[:2]
    stars.meta["name"] = ["<script>$x_"] * len(stars)  # which Matplotlib must not parse as maths
    train_toy_classifier().report(stars, tmp_path / "report.html")
    assert (tmp_path / "report.html").read_text().count("<img") == 2
