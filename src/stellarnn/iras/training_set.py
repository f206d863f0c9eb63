"""The simulated examples, augmentations and outliers of the infrared classifiers.

Rows are λF_λ on all 93 channels, without errors.
"""

from collections.abc import Mapping
from functools import lru_cache

import astropy.units as u
import numpy as np
from numpy.random import Generator

from .._utils.validation import Array
from ..model.inputs import InputArrays
from ..spectra.container import Spectra
from ..training.augmentation import add_spikes, draw_log_uniform
from ..training.batch import Batch
from ..training.outlier_classes import OutliersByClass, concatenate_outliers, label_outliers
from .classes import CLASS_COUNT, PUBLISHED_CLASS_COUNTS
from .instrument import (
    CHANNELS_UM,
    FLUX_UNIT,
    RAW_OVER_CORRECTED,
    add_instrument_errors,
    resample_to_channels,
)
from .simulator import draw_noise_levels, draw_sources_by_class, observe_sources, simulate
from .sources import Sources, draw_sources

_EXAMPLE_COUNT = 12_000  # in each version
_CACHED_VERSION_COUNT = 24  # the folds of a cross-validation reuse the simulated examples
_FLUX_SCALE = 1e11  # brings the simulator's W/m² to about 1
_PROTOSTAR_CLASS = 9
# These classes differ only by degree, so a human's boundary may differ from the simulator's.
_SIMILAR_CLASS_GROUPS = ((6, 12, 13), (1, 15))
_SIMILAR_CLASS_LIKELIHOOD = 0.35

_BAND_GAIN_SIGMA = 0.02  # between the blue and the red band
_GLITCH_PROBABILITY = 0.05  # per spectrum

_OUTLIER_STREAM = 998
_OUTLIER_COUNT = 12_000  # each of galaxies and quasars; nebulae get half, and noise twice this
_REDSHIFT_RANGE = (0.15, 1)
# Only sources with clear features: a featureless continuum is in a class at any redshift.
_GALAXY_CLASSES = [0, 4, 5, 6, 8, 9, 16]
_COLD_CONTINUUM_CLASSES = [7, 11]
_FEATURES_ABSENT_IN_QUASARS = ("optical_depth", "sic", "uir", "feature_21", "plateau", "alumina")
_QUASAR_PARAMETER_RANGES = {
    "photosphere_ratio": (0.1, 1),
    "warm_temperature": (300, 600),
    "cool_dust_ratio": (0.2, 0.9),
    "silicate": (0.15, 1),
    "line_strength": (0, 0.5),
    "silicate_peak": (9.8, 11),
}
_NEBULA_PARAMETER_RANGES = {
    "sic": (0.6, 2),
    "sic_peak": (11.1, 11.7),
    "line_strength": (0, 1),
    "acetylene": (0, 0.1),
}


@lru_cache(maxsize=_CACHED_VERSION_COUNT)
def simulate_examples(seed: int) -> Batch:
    """Return simulated spectra, with the likelihood of each class and a weight of 1."""
    # The square root oversamples the classes that are rare in the paper's sample.
    frequencies = np.sqrt(PUBLISHED_CLASS_COUNTS)
    frequencies[_PROTOSTAR_CLASS] *= 2  # later missions observed these far more often
    rng = np.random.default_rng(seed)
    labels = rng.choice(CLASS_COUNT, _EXAMPLE_COUNT, p=frequencies / frequencies.sum())

    likelihoods = np.zeros((CLASS_COUNT, CLASS_COUNT))
    for classes in _SIMILAR_CLASS_GROUPS:
        likelihoods[np.ix_(classes, classes)] = _SIMILAR_CLASS_LIKELIHOOD
    np.fill_diagonal(likelihoods, 1)
    flux = simulate(_EXAMPLE_COUNT, seed, labels).flux.value * _FLUX_SCALE
    return Batch(InputArrays(flux), likelihoods[labels], np.ones(_EXAMPLE_COUNT))


def blend_within_classes(labels: Array, rows: InputArrays, rng: Generator) -> InputArrays:
    """Move each row up to halfway towards a random row that has the same entry in `labels`."""
    flux = rows.values.copy()
    for label in np.unique(labels):
        members = np.flatnonzero(labels == label)
        fraction = rng.uniform(0, 0.5, (len(members), 1))
        flux[members] += fraction * (flux[rng.permutation(members)] - flux[members])
    return InputArrays(flux)


def apply_cohen_correction_to_half(rows: InputArrays, rng: Generator) -> InputArrays:
    """Apply the Cohen correction to a random half of the raw spectra."""
    is_corrected = rng.integers(2, size=(len(rows.values), 1)) == 1
    return InputArrays(rows.values / np.where(is_corrected, RAW_OVER_CORRECTED, 1))


def reobserve_spectra(rows: InputArrays, rng: Generator) -> InputArrays:
    """Tilt real spectra slightly, and apply `add_instrument_errors` to them."""
    row_count = len(rows.values)
    tilted = rows.values * (CHANNELS_UM / 12) ** rng.normal(0, 0.04, (row_count, 1))
    noise_levels = rng.uniform(0.015, 0.05, row_count)
    flux, _ = add_instrument_errors(tilted, noise_levels, _BAND_GAIN_SIGMA, rng)
    return InputArrays(flux)


def add_glitches(rows: InputArrays, rng: Generator) -> InputArrays:
    """Add a spike to one channel of some rows. Real spectra have more spikes than noise causes."""
    flux = rows.values.copy()
    glitch_rows = np.flatnonzero(rng.random(len(flux)) < _GLITCH_PROBABILITY)
    channels = rng.integers(flux.shape[1], size=len(glitch_rows))
    factors = rng.lognormal(0, 0.25, len(glitch_rows))
    flux[glitch_rows] = add_spikes(flux[glitch_rows], channels, factors)
    return InputArrays(flux)


@lru_cache(maxsize=1)
def simulate_outliers(seed: int) -> OutliersByClass:
    """Return redshifted galaxies and quasars, nebulae with a broad 11 µm feature, and noise."""
    rng = np.random.default_rng([seed, _OUTLIER_STREAM])
    count = _OUTLIER_COUNT
    galaxies = draw_sources_by_class(rng.choice(_GALAXY_CLASSES, count), rng)
    quasars = draw_sources(count, rng)
    for name in _FEATURES_ABSENT_IN_QUASARS:
        quasars[name] *= 0
    quasars |= _draw_parameters(_QUASAR_PARAMETER_RANGES, count, rng)
    nebulae = draw_sources_by_class(rng.choice(_COLD_CONTINUUM_CLASSES, count // 2), rng)
    nebulae |= _draw_parameters(_NEBULA_PARAMETER_RANGES, count // 2, rng)

    galaxy_flux = observe_sources(galaxies, rng.uniform(*_REDSHIFT_RANGE, count))
    quasar_flux = observe_sources(quasars, rng.uniform(*_REDSHIFT_RANGE, count))
    noiseless = concatenate_outliers(
        [
            label_outliers(galaxy_flux, "galaxy"),
            label_outliers(quasar_flux, "quasar"),
            label_outliers(observe_sources(nebulae), "nebula"),
        ]
    )
    noise_levels = draw_noise_levels(len(noiseless.rows.values), rng)
    flux, _ = add_instrument_errors(noiseless.rows.values, noise_levels, _BAND_GAIN_SIGMA, rng)
    noise = label_outliers(_simulate_noise(count, rng), "noise")
    return concatenate_outliers([noiseless.replace_rows(InputArrays(flux)), noise])


def _draw_parameters(
    ranges: Mapping[str, tuple[float, float]], count: int, rng: Generator
) -> Sources:
    """Draw each parameter of `count` sources uniformly from its range."""
    return {name: rng.uniform(low, high, (count, 1)) for name, (low, high) in ranges.items()}


def _simulate_noise(count: int, rng: Generator) -> Array:
    """Return 2 × `count` rows of noise, around a level that is constant in F_ν, λF_λ or F_λ.

    Half are white. The others come from a finer grid, so resampling weakens and smooths them.
    """
    mean = rng.choice([0, 0, 1, 2, 4], (count, 1))
    white_noise = rng.normal(mean, 1, (count, len(CHANNELS_UM)))

    fine_wavelength = np.linspace(CHANNELS_UM.min() - 1, CHANNELS_UM.max() + 1, 400) * u.um
    mean = draw_log_uniform(0.3, 4, (count, 1), rng)
    fine_noise = rng.normal(mean, 1, (count, len(fine_wavelength)))
    smoothed_noise = resample_to_channels(Spectra(fine_wavelength, fine_noise * FLUX_UNIT))

    exponent = rng.choice([-1, 0, 1], (2 * count, 1))
    return np.vstack([white_noise, smoothed_noise]) * CHANNELS_UM**exponent
