import stellarnn as snn
from stellarnn.batch.job import Job
from stellarnn.report.results import ResultsReport


def test_predict_with_selector_adds_examples_but_no_columns(xp_spectra):
    model = snn.load("gaia-xp")
    without_examples = Job(model).predict(xp_spectra)
    with_examples = Job(model, example_selector=ResultsReport(model).selector).predict(xp_spectra)
    assert not without_examples.examples
    assert 12 <= len(with_examples.examples) < len(xp_spectra)
    assert with_examples.table.colnames == without_examples.table.colnames
