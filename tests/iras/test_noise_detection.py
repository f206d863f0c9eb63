import astropy.units as u
import numpy as np

import stellarnn as snn
from stellarnn.iras.noise_detection import detect_noise


def test_detect_noise_ignores_masked_samples():
    microns = np.linspace(8, 22, 200)
    noise = np.random.default_rng(0).normal(10, 1, len(microns))
    flux = np.array([noise, noise + microns, noise])
    mask = np.zeros(flux.shape, bool)
    mask[2, :50] = True
    flux[mask] = 1000
    spectra = snn.Spectra(microns * u.um, flux * u.Jy, mask=mask)
    assert detect_noise(spectra).tolist() == [True, False, True]
