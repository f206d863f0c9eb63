import numpy as np

from stellarnn.papers.diva import comparison

# The Teff ranges up to the hottest model of `small_library`.
POPULATED_RANGES = {"L1": (2000, 4000), "L2": (4000, 6000), "L3": (6000, 8000)}


def test_comparison_scores_each_range_from_l2(monkeypatch, small_library):
    monkeypatch.setattr(comparison, "library", lambda: small_library)
    monkeypatch.setattr(comparison, "_STAR_COUNT", 300)
    monkeypatch.setattr(comparison, "COMPARISON_V_MAGS", (12,))
    monkeypatch.setattr(comparison.protocol, "TEFF_RANGES", POPULATED_RANGES)

    table = comparison.compare_with_shipped_model(seed=0)

    assert table["range"].tolist() == ["L2", "L3", "all"]
    assert np.isfinite(table["gain"]).all()
    assert (table["coverage"] > 0.5).all()
