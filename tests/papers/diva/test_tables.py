import numpy as np
import pytest

from stellarnn.papers.diva import tables


def test_build_snr_table_missing_teff_gives_nan(small_study):
    table = tables.build_snr_table(small_study)
    assert np.isnan(table["snr"][table["teff"] != 5000]).all()


def test_build_magnitude_table_matches_published_example(small_study):
    table = tables.build_magnitude_table(small_study)
    [row] = table[table["mission"] == 14]
    assert row["single"] == pytest.approx(10.8, abs=0.2)
