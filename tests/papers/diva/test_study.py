import pytest

from stellarnn.papers.diva.study import Run, Study


def test_build_samples_training_and_test_models_disjoint(small_study):
    training, test = small_study.build_samples(Run(12, extinction=True))
    assert set(training.model_index).isdisjoint(test.model_index)
    assert len(training.X) + len(test.X) == 7 * len(small_study.library)


def test_get_result_cached_by_run(small_study):
    assert small_study.get_result(Run(12)) is small_study.get_result(Run(12))


def test_study_only_models_in_mh_gap_raises(library):
    with pytest.raises(ValueError, match=r"outside -2\.5 to -0\.3"):
        Study(library[library.meta["mh"] == -1], seed=0, quick=True)
