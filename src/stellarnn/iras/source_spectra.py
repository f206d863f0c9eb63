"""Compute the spectrum and the class of simulated sources from their parameters.

The module `sources` lists the parameters. Spectra are λF_λ, in shape (n, samples), and `microns`
has the shape (samples,) or (n, samples).
"""

import numpy as np

from .._utils.validation import Array
from ..spectra.planck import compute_black_body
from .instrument import BLUE_BAND, CHANNELS_UM, RAW_OVER_CORRECTED
from .sources import NEBULAR_LINES, Sources

# (wavelength in µm, Gaussian sigma in µm, relative strength)
_UIR_BANDS = (
    (6.2, 0.1, 0.8),
    (7.7, 0.33, 1),
    (8.6, 0.2, 0.4),
    (11.3, 0.17, 0.45),
    (12.7, 0.25, 0.25),
    (16.8, 0.7, 0.04),
)

# The class boundaries. A strong feature peaks at e^0.5 times the continuum, which is where
# subclass 5 of the IRAS Atlas begins.
_MIN_STRONG_FEATURE = 0.648
_MIN_VISIBLE_FEATURE = 0.1
_MIN_PHOTOSPHERE_RATIO = 2.0  # raw λF_λ at 7.9 µm over that at 11 µm; separates classes 2 and 3
_MAX_COLD_TEMPERATURE = 145.0  # K, from 14 to 22.7 µm; separates classes 7 and 11
_DEFAULT_LABEL = 3  # a cooler featureless continuum


def compute_spectrum(sources: Sources, microns: Array) -> Array:
    """Return the spectra without the nebular lines, which are narrower than any grid."""
    emission = _compute_continuum(sources, microns) * (1 + _compute_features(sources, microns))
    continuum_at_10 = _compute_continuum(sources, np.array([10.0]))
    emission += sources["uir"] * continuum_at_10 * _compute_uir_profile(sources, microns)
    return emission * np.exp(-sources["optical_depth"] * _compute_opacity(sources, microns))


def compute_line_peaks(sources: Sources) -> tuple[Array, Array]:
    """Return the nebular lines' wavelengths in µm, and their (n, lines) peaks in the LRS."""
    microns, typical_strengths = np.transpose(NEBULAR_LINES)
    strengths = typical_strengths * sources["line_ratios"]
    peaks_over_continuum = (
        sources["line_strength"] * strengths / strengths.max(axis=1, keepdims=True)
    )
    return microns, peaks_over_continuum * compute_spectrum(sources, microns)


def classify_sources(sources: Sources) -> Array:
    """Return each source's label: the first of the paper's class definitions that it satisfies."""
    continuum = _compute_continuum(sources, np.array([7.7, 7.9, 11, 14, 22.7]))
    blue_flux, flux_at_8, flux_at_11, flux_at_14, red_flux = continuum.T
    silicate = sources["silicate"][:, 0]
    depth = sources["optical_depth"][:, 0]
    sic = sources["sic"][:, 0]
    uir = sources["uir"][:, 0]
    line_strength = sources["line_strength"][:, 0]

    is_rising = red_flux > blue_flux
    is_cold = red_flux / flux_at_14 > _compute_planck(22.7, _MAX_COLD_TEMPERATURE, pivot_um=14)
    # Ice indicates a cold cloud, and not the shell of a star.
    is_icy_cloud = (sources["ice"][:, 0] * depth > 0.05) & (red_flux > blue_flux / 2)
    raw_factor = np.interp(7.9, CHANNELS_UM[BLUE_BAND], RAW_OVER_CORRECTED[BLUE_BAND])
    net_silicate = (1 + silicate) * np.exp(-depth) - 1  # negative in absorption

    conditions_by_label = {
        0: (line_strength >= 1) & (uir < 1) & (depth < 0.5) & (silicate < 0.3),
        14: sources["feature_21"][:, 0] > _MIN_VISIBLE_FEATURE,
        16: (uir > 0.5) & (uir > depth / 2) & is_rising,
        4: (uir > 0.25) & (uir > depth / 2) & ~is_rising,
        9: (net_silicate < -0.3) & (is_rising | is_icy_cloud),
        8: (net_silicate > 0.15) & is_rising,
        7: is_rising & is_cold,
        11: is_rising,
        5: net_silicate < -0.15,
        13: depth > 0.3,
        6: net_silicate > _MIN_STRONG_FEATURE,
        12: net_silicate > _MIN_VISIBLE_FEATURE,
        10: (blue_flux < 3.3 * red_flux) & (sic < 0.25),
        1: sic > _MIN_STRONG_FEATURE,
        15: sic > _MIN_VISIBLE_FEATURE,
        2: raw_factor * flux_at_8 > _MIN_PHOTOSPHERE_RATIO * flux_at_11,
    }
    return np.select(list(conditions_by_label.values()), list(conditions_by_label), _DEFAULT_LABEL)


def _compute_continuum(sources: Sources, microns: Array) -> Array:
    """Return the sum of the photosphere, the warm dust and the cool dust."""
    sio_band = sources["sio"] * _compute_profile(microns, 8.15, 0.35, 0.9)
    photosphere = _compute_planck(microns, sources["teff"], pivot_um=10) * (1 - sio_band)
    warm_dust = _compute_planck(microns, sources["warm_temperature"], pivot_um=10)
    warm_dust_at_20 = _compute_planck(20.0, sources["warm_temperature"], pivot_um=10)
    cool_dust_at_20 = sources["cool_dust_ratio"] * np.maximum(warm_dust_at_20, 1)
    cool_dust = cool_dust_at_20 * _compute_planck(microns, sources["cool_temperature"], pivot_um=20)
    return sources["photosphere_ratio"] * photosphere + warm_dust + cool_dust


def _compute_features(sources: Sources, microns: Array) -> Array:
    """Return the features of circumstellar dust and gas, relative to the continuum."""
    features = sources["silicate"] * _compute_oxygen_rich_profile(sources, microns)
    features += sources["sic"] * _compute_profile(microns, sources["sic_peak"], 0.55, 0.8)

    acetylene_profile = 0.6 * _compute_profile(microns, 7.2, 0.45, 0.45)
    acetylene_profile += _compute_profile(microns, 13.8, 0.5, 0.6)
    is_carbon_rich = sources["sic"] != 0
    features -= np.where(is_carbon_rich, sources["acetylene"], 0) * acetylene_profile

    feature_21 = sources["feature_21"] * _compute_profile(microns, 20.3, 0.8, 1.4)
    plateau = sources["plateau"] * _compute_profile(microns, 12, 0.9, 2.2)
    features += feature_21 + plateau
    return features


def _compute_oxygen_rich_profile(sources: Sources, microns: Array) -> Array:
    """Return the emission profile of a mixture of silicate and alumina."""
    band_10 = _compute_profile(
        microns, sources["silicate_peak"], sources["blue_width"], sources["red_width"]
    )
    band_18 = sources["ratio_18"] * _compute_profile(microns, 18.2, 2.1, 3.6)
    alumina_profile = (
        _compute_profile(microns, 11.7, 1.3, 2.2)
        + 0.2 * _compute_profile(microns, 13.2, 0.3, 0.5)
        + 0.5 * _compute_profile(microns, 19.5, 2.5, 3)
    )
    # Weak features are often the broad ones of alumina.
    alumina_fraction = sources["alumina"] * np.exp(-2 * sources["silicate"])
    return (1 - alumina_fraction) * (band_10 + band_18) + alumina_fraction * alumina_profile


def _compute_uir_profile(sources: Sources, microns: Array) -> Array:
    """Return the UIR bands, on top of their two broad plateaus."""
    bands = []
    for centre, sigma, strength in _UIR_BANDS:
        ratio = sources["uir_ratio"] if centre > 10 else 1
        bands.append(strength * ratio * _compute_profile(microns, centre, sigma, sigma))
    blue_plateau = 0.15 * _compute_profile(microns, 7.9, 0.9, 0.9)
    red_plateau = 0.1 * sources["uir_ratio"] * _compute_profile(microns, 12.2, 0.8, 0.9)
    return sum(bands) + (blue_plateau + red_plateau)


def _compute_opacity(sources: Sources, microns: Array) -> Array:
    """Return the optical depth of the cold dust, relative to that at 9.7 µm."""
    silicate_10 = _compute_profile(microns, 9.7, 0.85, 1.25)
    silicate_18 = sources["depth_18"] * _compute_profile(microns, 18, 2.2, 3.2)
    carbon_dioxide_ice = sources["ice"] * _compute_profile(microns, 15.2, 0.2, 0.25)
    return silicate_10 + silicate_18 + carbon_dioxide_ice


def _compute_planck(microns: Array | float, temperature: Array | float, pivot_um: float) -> Array:
    """Return λB_λ at `temperature` in K, normalized to 1 at `pivot_um`."""
    flux_at_pivot = pivot_um * compute_black_body(1000 * pivot_um, temperature)
    return microns * compute_black_body(1000 * microns, temperature) / flux_at_pivot


def _compute_profile(
    microns: Array, centre: Array | float, blue_sigma: Array | float, red_sigma: Array | float
) -> Array:
    """Return a Gaussian with a peak of 1, and with a separate sigma on each side of `centre`."""
    offset = microns - centre
    sigma = np.where(offset < 0, blue_sigma, red_sigma)
    return np.exp(-0.5 * np.minimum((offset / sigma) ** 2, 60))
