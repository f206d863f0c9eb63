import stellarnn as snn
from stellarnn.report.result_plots import plot_example
from stellarnn.report.results import ResultsReport


def test_plot_example_draws_expected_spectrum_and_visible_lines(xp_spectra):
    model = snn.load("gaia-xp")
    [example] = ResultsReport(model).selector.collect_examples(
        model.predict_with_sources(xp_spectra[0])
    )
    flux_ax, _ = plot_example(example, {656.3: "Hα", 2000: "outside"}).axes
    [label_axis] = flux_ax.child_axes
    assert [text.get_text() for text in flux_ax.get_legend().texts] == ["Spectrum", "Expected"]
    assert [text.get_text() for text in label_axis.get_xticklabels()] == ["Hα"]
