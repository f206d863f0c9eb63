import pytest

import stellarnn as snn


@pytest.mark.parametrize(
    ("load", "star_count"), [(snn.gaia_examples, 24), (snn.optical_examples, 8)]
)
def test_examples_have_labels_without_file_column(load, star_count):
    spectra = load()
    assert len(spectra) == star_count
    assert "teff" in spectra.meta.colnames
    assert "file" not in spectra.meta.colnames
