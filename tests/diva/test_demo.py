import pytest
from diva_helpers import select_samples

from stellarnn._utils.progress import ignore_progress
from stellarnn.diva import demo


def test_demo_small_library_recovers_teff(monkeypatch, small_library, select_dwarfs):
    monkeypatch.setattr(demo, "library", lambda: small_library)
    trained = demo.Demo(seed=0, progress=ignore_progress)
    overall_errors = trained.compute_errors()[-1]
    assert overall_errors["range"] == "all"
    assert overall_errors["teff"] < 0.05
    assert trained.estimate(select_dwarfs(6000))["teff"][0] == pytest.approx(6000, rel=0.1)


def test_check_observable_narrow_spectrum_raises(select_dwarfs):
    with pytest.raises(ValueError, match="needs 200-1100 nm"):
        demo.check_observable(select_samples(select_dwarfs(6000), slice(100, 200)))
