import pytest
from support import assert_same_table

import stellarnn as snn
from stellarnn import diva


def test_estimate_accepts_model_path(tmp_path, select_dwarfs):
    observations = diva.observe(select_dwarfs(6000))
    path = tmp_path / "model.fits"
    snn.load("diva-grid").save(path)
    expected = diva.estimate(observations, "grid")
    assert_same_table(diva.estimate(observations, model=path), expected)
    assert_same_table(diva.estimate(observations, model=str(path)), expected)


def test_estimate_other_model_type_raises(select_dwarfs):
    with pytest.raises(TypeError, match=r"model must be.*not int"):
        diva.estimate(diva.observe(select_dwarfs(6000)), model=1)
