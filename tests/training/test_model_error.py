import numpy as np

from stellarnn.model.inputs import InputArrays
from stellarnn.training.labels import get_atmospheric_labels
from stellarnn.training.model_error import ModelErrorAugmentation, are_model_atmospheres


def test_model_atmospheres_distinguished_from_real_stars(small_library, xp_spectra):
    for spectra, expected in ((small_library, True), (xp_spectra, False)):
        parameters = get_atmospheric_labels(spectra.meta, len(spectra))
        assert are_model_atmospheres(spectra, parameters) == expected


def test_model_error_with_dust_reduces_blue_flux():
    wavelength_nm = np.linspace(400, 900, 20)
    parameters = np.tile([5800, 4.4, 0], (50, 1))
    rows = InputArrays(np.ones((50, 20)))

    def compute_blue_flux(adds_dust):
        augmentation = ModelErrorAugmentation(wavelength_nm, parameters, adds_dust)
        return augmentation(rows, np.random.default_rng(0)).values[:, 0].mean()

    assert compute_blue_flux(adds_dust=True) < compute_blue_flux(adds_dust=False) - 0.02
