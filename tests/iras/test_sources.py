import numpy as np

from stellarnn.iras.sources import NEBULAR_LINES, draw_sources


def test_draw_sources_returns_finite_column_per_parameter():
    sources = draw_sources(100, np.random.default_rng(0))
    assert sources.pop("line_ratios").shape == (100, len(NEBULAR_LINES))
    for name, values in sources.items():
        assert values.shape == (100, 1), name
        assert np.isfinite(values).all(), name


def test_draw_sources_one_family_in_18_has_21_micron_feature():
    sources = draw_sources(3600, np.random.default_rng(0))
    assert 150 < np.count_nonzero(sources["feature_21"]) < 250
