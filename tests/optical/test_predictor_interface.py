import pickle

from numpy.testing import assert_allclose
from support import assert_same_table

import stellarnn as snn
from stellarnn import optical


def test_predict_equals_estimate():
    spectra = snn.optical_examples()
    options = {"interval": 0.9, "keep": "teff"}
    predictor = pickle.loads(pickle.dumps(snn.load("optical")))
    assert_same_table(
        predictor.predict(spectra, 1, **options), optical.estimate(spectra, **options)
    )


def test_row_sources_of_several_batches_follow_input_order():
    spectra = snn.optical_examples()
    prediction = snn.load("optical").predict_with_sources([spectra[5:], spectra[:5]])
    for row_index, result in enumerate(prediction.table):
        source = prediction.get_row_source(row_index)
        assert source.data.meta["name"][0] == result["name"]
        assert_allclose(source.values[0, 0], result["teff"].value)


def test_report_equals_optical_report(tmp_path):
    spectra = snn.optical_examples()
    snn.load("optical").report(spectra, tmp_path / "method.html")
    optical.report(spectra, tmp_path / "function.html")
    assert (tmp_path / "method.html").read_text() == (tmp_path / "function.html").read_text()
