from stellarnn._utils.progress import ignore_progress
from stellarnn.papers.diva.range_classifier import evaluate_range_classifiers


def test_classifiers_two_adjacent_ranges_exceed_chance(small_study):
    table = evaluate_range_classifiers(small_study, ignore_progress)
    assert set(table["classifier"]) == {"network", "minimum distance"}
    assert (table["right"] > 0.7).all()
    assert (table["far_off"] == 0).all()
