import numpy as np

import stellarnn as snn
from stellarnn.report.examples import ExampleSelector, Ranking


def test_collect_examples_takes_lowest_scores_per_category(xp_spectra):
    ranking = Ranking(np.array([0, 0, 0, 0, 1, 1]), np.array([3, 1, 2, 2, np.nan, 9]))
    selector = ExampleSelector(lambda results: ranking, max_count=2)
    examples = selector.collect_examples(snn.load("gaia-xp").predict_with_sources(xp_spectra[:6]))
    expected_names = [str(source_id) for source_id in xp_spectra.meta["source_id"][[1, 2, 5]]]
    assert [example.name for example in examples] == expected_names
