import stellarnn as snn
from stellarnn.report.results import ResultsReport


def test_report_keeps_bounded_examples_across_tables(xp_spectra):
    model = snn.load("gaia-xp")
    prediction = model.predict_with_sources(xp_spectra[[0] * 8])
    report = ResultsReport(model)
    for expected_count in (8, 12):
        assert report.needs_examples_from(prediction.table)
        report.add_prediction(prediction)
        assert len(report.examples) == expected_count
    assert not report.needs_examples_from(prediction.table)
