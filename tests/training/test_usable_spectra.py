import numpy as np
import pytest
from support import make_toy_spectra

import stellarnn as snn
from stellarnn.training.usable_spectra import select_usable_spectra


def test_select_usable_spectra_drops_unlabelled_rows_and_masked_samples():
    stars = make_toy_spectra(30)
    mask = np.zeros(stars.flux.shape, bool)
    mask[:, 7] = True
    mask[1] = True
    spectra = snn.Spectra(stars.wavelength, stars.flux, stars.error, mask)
    usable = select_usable_spectra(spectra, has_label=np.arange(30) > 0)
    assert usable.indices.tolist() == list(range(2, 30))
    assert 7 not in usable.model_input.used_indices
    assert usable.rows.values.shape == (28, 39)


@pytest.mark.parametrize("valid_count", [1, 2, 3])
def test_train_too_few_unmasked_samples_raises(valid_count):
    stars = make_toy_spectra(60)
    mask = np.tile(np.arange(40) >= valid_count, (60, 1))
    spectra = snn.Spectra(stars.wavelength, stars.flux, stars.error, mask, meta=stars.meta)
    with pytest.raises(ValueError, match=f"at least 4 samples .* leaves {valid_count} of 40"):
        snn.train(spectra, "slope")
