"""The IRAS Low Resolution Spectrometer (LRS).

It has 93 channels in two bands, which overlap from 10.6 to 13.4 µm.
"""

from importlib.resources import files

import astropy.units as u
import numpy as np
from numpy.random import Generator

from .._utils.validation import Array
from ..model.inputs import SpectralInput
from ..spectra.container import Spectra, check_spectra

# RAW_OVER_CORRECTED is each channel's flux without the Cohen correction, over its flux with it.
with (files(__package__) / "data" / "channels.txt").open(encoding="utf-8") as _file:
    CHANNELS_UM, RAW_OVER_CORRECTED = np.loadtxt(_file, unpack=True)
CHANNELS = CHANNELS_UM * u.um
FLUX_UNIT = u.Unit("W / m2")  # of λF_λ

BLUE_BAND = slice(0, 44)
RED_BAND = slice(44, None)
BANDS = (BLUE_BAND, RED_BAND)
# Two channels per resolution element give λ / Δλ from 20 to 60.
FWHM_UM = np.concatenate([2 * np.gradient(CHANNELS_UM[band]) for band in BANDS])

# Each channel's relative noise, as measured on real spectra. The red band has less, except at its
# long-wavelength end.
_RELATIVE_NOISE = np.ones(len(CHANNELS_UM))
_RELATIVE_NOISE[RED_BAND] = 0.8 + 0.3 * ((CHANNELS_UM[RED_BAND] - 15) / 8).clip(0) ** 2
_COHEN_MARGIN_UM = 0.1  # spectra may extend this far beyond the first and last channels

# The wavelength range of each shipped model.
MODEL_RANGES_UM = {
    "iras": (7.6, 22.8),  # the IRAS LRS
    "iras-short": (7.6, 13.0),  # the LRS of JWST MIRI
    "iras-long": (9.9, 22.8),  # Spitzer's high-resolution modules
}


def _build_model_input(min_um: float, max_um: float) -> SpectralInput:
    """Return the input of a model that uses the channels from `min_um` to `max_um`."""
    used_channels = np.flatnonzero((min_um <= CHANNELS_UM) & (max_um >= CHANNELS_UM))
    return SpectralInput(1e3 * CHANNELS_UM, str(FLUX_UNIT), used_channels, fwhm_nm=1e3 * FWHM_UM)


MODEL_INPUTS = {name: _build_model_input(*limits) for name, limits in MODEL_RANGES_UM.items()}


def resample_to_channels(
    spectra: Spectra, model_input: SpectralInput = MODEL_INPUTS["iras"]
) -> Array:
    """Return (n, 93) λF_λ at the LRS's resolution, each row with a mean absolute value of 1.

    Masked channels are NaN, and so are those that `model_input` does not use.
    """
    batches = [
        batch.values if batch.mask is None else np.where(batch.mask, np.nan, batch.values)
        for batch in model_input.iter_rows(spectra)
    ]
    flux = np.full((len(spectra), len(CHANNELS_UM)), np.nan)
    flux[:, model_input.used_indices] = np.vstack(batches)
    valid_count = np.isfinite(flux).sum(axis=1)
    level = np.nansum(np.abs(flux), axis=1) / np.maximum(valid_count, 1)
    return flux / np.where(level > 0, level, np.nan)[:, None]


def cohen_correction(spectra: Spectra, undo: bool = False) -> Spectra:
    """Apply the correction of Cohen, Walker and Witteborn 1992 to raw LRS spectra.

    The original calibration treated α Tau as a black body, which put the inverse of that star's SiO
    band into every spectrum. The error reaches 11% at 8.5 µm.

    Parameters
    ----------
    spectra : `stellarnn.Spectra`
        Spectra with wavelengths from 7.67 to 22.74 µm, in any flux unit.
    undo : bool, default False
        If True, remove the correction from corrected spectra instead.

    Returns
    -------
    `stellarnn.Spectra`
        New spectra with scaled flux and errors, and the same wavelengths, mask and metadata.

    Raises
    ------
    TypeError
        If ``spectra`` is not a `stellarnn.Spectra`.
    ValueError
        If a wavelength is more than 0.1 µm outside the range of the LRS.
    """
    microns = check_spectra(spectra).grid.nm / 1e3
    if (
        microns.min() < CHANNELS_UM[0] - _COHEN_MARGIN_UM
        or microns.max() > CHANNELS_UM[-1] + _COHEN_MARGIN_UM
    ):
        raise ValueError(
            f"spectra must lie within the LRS's 7.67-22.74 µm, "
            f"but cover {spectra.grid.format_coverage()}"
        )
    order = np.argsort(CHANNELS_UM)
    raw_over_corrected = np.interp(microns, CHANNELS_UM[order], RAW_OVER_CORRECTED[order])
    factor = raw_over_corrected if undo else 1 / raw_over_corrected
    error = None if spectra.error is None else spectra.error * factor
    return Spectra(spectra.wavelength, spectra.flux * factor, error, spectra.mask, spectra.meta)


def add_instrument_errors(
    flux: Array, noise_levels: Array, gain_sigma: float, rng: Generator
) -> tuple[Array, Array]:
    """Add a gain step between the bands, a drifting baseline in each band, and correlated noise.

    Parameters
    ----------
    flux : ndarray of shape (n, 93)
        Spectra with a mean of 1.
    noise_levels : ndarray of shape (n,)
        The standard deviation of each spectrum's noise in the blue band.
    gain_sigma : float
        The standard deviation of the blue band's gain, relative to the red band's.
    rng : numpy.random.Generator
        The source of randomness.

    Returns
    -------
    flux, error : ndarray of shape (n, 93)
        The noisy spectra, and the standard deviation of each channel's noise.
    """
    row_count = len(flux)
    flux = flux.copy()
    flux[:, BLUE_BAND] *= 1 + gain_sigma * rng.standard_normal((row_count, 1))
    error = np.outer(noise_levels, _RELATIVE_NOISE)
    error[:, RED_BAND] *= rng.lognormal(0, 0.25, (row_count, 1))
    for band in BANDS:
        channel_count = len(CHANNELS_UM[band])
        offset, slope = 0.5 * rng.standard_normal((2, row_count, 1))
        baseline = offset + slope * np.linspace(-1, 1, channel_count)
        # Adjacent channels have one random deviate in common. The squared weights sum to 1.
        white_noise = rng.standard_normal((row_count, channel_count + 1))
        deviation = baseline + 0.92 * white_noise[:, 1:] + 0.39 * white_noise[:, :-1]
        flux[:, band] += error[:, band] * deviation
    return flux, error
