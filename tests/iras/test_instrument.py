import astropy.units as u
import numpy as np
import pytest
from numpy.testing import assert_allclose

import stellarnn as snn
from stellarnn import iras
from stellarnn.iras.instrument import CHANNELS_UM, FWHM_UM, resample_to_channels

GAUSSIAN_PEAK_TIMES_FWHM = 0.939  # for an area of 1


def test_channel_count_matches_paper():
    assert len(iras.CHANNELS) == 93


def test_cohen_correction_undo_restores_flux(simulated):
    restored = iras.cohen_correction(iras.cohen_correction(simulated), undo=True)
    assert_allclose(restored.flux, simulated.flux)


def test_cohen_correction_outside_lrs_range_raises():
    spectra = snn.Spectra([5, 10, 15] * u.um, [1, 1, 1] * u.Jy)
    with pytest.raises(ValueError, match=r"7\.67-22\.74 µm"):
        iras.cohen_correction(spectra)


@pytest.mark.parametrize("step_um", [0.001, 0.02])
def test_resample_to_channels_smooths_narrow_line_to_lrs_resolution(step_um):
    channel = 70
    equivalent_width_um = 0.5
    sigma_um = 0.02
    microns = np.arange(5, 30, step_um)
    profile = np.exp(-0.5 * ((microns - CHANNELS_UM[channel]) / sigma_um) ** 2)
    line = equivalent_width_um * profile / (sigma_um * np.sqrt(2 * np.pi))

    [flux] = resample_to_channels(snn.Spectra(microns * u.um, (1 + line) * u.W / u.m**2))

    expected_peak = equivalent_width_um * GAUSSIAN_PEAK_TIMES_FWHM / FWHM_UM[channel]
    assert flux[channel] / flux[0] - 1 == pytest.approx(expected_peak, rel=0.03)
