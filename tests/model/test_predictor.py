import pytest
from numpy.testing import assert_array_equal
from support import assert_same_table

import stellarnn as snn


@pytest.mark.parametrize("name", ["gaia-xp", "iras", "iras-short"])
def test_predict_with_sources_matches_predict(xp_spectra, name):
    model = snn.load(name)
    spectra = xp_spectra if name == "gaia-xp" else snn.iras.simulate(5)
    prediction = model.predict_with_sources(spectra)
    assert_same_table(prediction.table, model.predict(spectra))

    source = prediction.get_row_source(3)
    assert source.model is model
    assert_array_equal(source.data.flux, spectra.flux[[3]])
    assert_array_equal(source.values, model.predict_outputs(spectra).values[[3]])
