import numpy as np
import pytest
from numpy.testing import assert_array_equal

from stellarnn import iras
from stellarnn.iras.instrument import CHANNELS_UM, resample_to_channels


def compute_median_flux(label, microns):
    """Return the median noiseless flux of a class, in the channels nearest to `microns`."""
    spectra = iras.simulate(200, seed=0, labels=label, noise=False)
    flux = np.median(resample_to_channels(spectra), axis=0)
    return [flux[np.abs(CHANNELS_UM - wavelength).argmin()] for wavelength in microns]


def compute_contrast(label, blue_um, peak_um, red_um):
    """Return a class's flux at `peak_um`, over the power law from `blue_um` to `red_um`."""
    blue, peak, red = np.log(compute_median_flux(label, (blue_um, peak_um, red_um)))
    continuum = np.interp(np.log(peak_um), np.log([blue_um, red_um]), [blue, red])
    return np.exp(peak - continuum)


def test_simulate_default_labels_balanced(simulated):
    assert np.bincount(simulated.meta["label"]).tolist() == [200] * 17


def test_simulate_same_seed_same_flux():
    assert_array_equal(iras.simulate(40, seed=3).flux, iras.simulate(40, seed=3).flux)


def test_simulate_zero_count_returns_empty_spectra():
    assert len(iras.simulate(0)) == 0


@pytest.mark.parametrize(
    ("labels", "message"), [(17, "classes from 0 to 16"), ([1, 2], r"got shape \(2,\)")]
)
def test_simulate_invalid_labels_raise(labels, message):
    with pytest.raises(ValueError, match=message):
        iras.simulate(3, labels=labels)


def test_simulate_silicate_contrast_matches_class():
    assert compute_contrast(6, 7.7, 10, 14) > 1.648 > compute_contrast(12, 7.7, 10, 14) > 1.05
    assert compute_contrast(5, 7.7, 9.7, 13) < 0.7


def test_simulate_carbon_feature_contrast_matches_class():
    assert compute_contrast(1, 9.5, 11.3, 13.3) > 1.6 > compute_contrast(15, 9.5, 11.3, 13.3) > 1.1
    assert compute_contrast(14, 17.5, 20.3, 22.7) > 1.1


def test_simulate_photosphere_steeper_than_cooler_continuum():
    photosphere_at_8, photosphere_at_11 = compute_median_flux(2, (7.9, 11))
    cooler_at_8, cooler_at_11 = compute_median_flux(3, (7.9, 11))
    assert photosphere_at_8 / photosphere_at_11 > 2 > cooler_at_8 / cooler_at_11


@pytest.mark.parametrize("label", [7, 8, 9, 11])
def test_simulate_cold_continuum_rises(label):
    blue_flux, red_flux = compute_median_flux(label, (8.5, 22.5))
    assert blue_flux < red_flux
