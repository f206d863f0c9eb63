"""The augmentations that are particular to Gaia XP spectra with 2MASS magnitudes.

Rows have errors, and the columns of `MODEL_INPUT`: the samples, and then J, H and K.
"""

import numpy as np
from numpy.random import Generator

from .._utils.validation import Array
from ..model.inputs import InputArrays
from ..spectra.reddening import compute_dust_transmission, compute_extinction_per_ebv
from ..training.augmentation import add_spikes, draw_log_uniform
from ..training.batch import Batch
from .basis import SAMPLE_COUNT, WAVELENGTH_NM
from .examples import A_K_INDEX, FLUX_COLUMNS, MAGNITUDE_COLUMNS
from .field_noise import FieldNoise
from .stars import MAGNITUDE_NAMES

_JHK_WAVELENGTH_NM = [1235, 1662, 2159]
_EXTINCTION_PER_EBV = compute_extinction_per_ebv(
    np.append(WAVELENGTH_NM, _JHK_WAVELENGTH_NM)
).astype(np.float32)
_A_K_PER_EBV = _EXTINCTION_PER_EBV[-1]

_FAINTEST_G_MAG = 17.9
# At these samples XP spectra are so rough that the residual does not show a spike.
_END_SAMPLES = [*range(36), SAMPLE_COUNT - 2, SAMPLE_COUNT - 1]
_MAX_SPIKE_FACTOR = 60
_SPIKED_FRACTION = 0.15
_OVERSTATED_ERROR_FRACTION = 0.15


def vary_reddening(stars: Batch, version: int) -> Batch:
    """Perturb the E(B-V) of a random half of the stars, and update their A_K to match."""
    rng = np.random.default_rng([version, 1])
    star_count = len(stars.labels)
    assert stars.weight is not None and stars.rows.errors is not None
    known_a_k = np.where(stars.weight[:, A_K_INDEX] > 0, stars.labels[:, A_K_INDEX], 0)
    ebv = known_a_k.clip(0) / _A_K_PER_EBV
    ebv_change = rng.normal(0, 1, star_count) * (0.02 + 0.15 * ebv)
    is_changed = rng.random(star_count) < 0.5
    ebv_change = np.where(is_changed, ebv_change, 0)
    ebv_change = np.maximum(ebv_change, -0.5 * ebv).astype(np.float32)[:, None]

    transmission = compute_dust_transmission(ebv_change, _EXTINCTION_PER_EBV)
    values = stars.rows.values * transmission
    magnitude_change = ebv_change * _EXTINCTION_PER_EBV[SAMPLE_COUNT:]
    values[MAGNITUDE_COLUMNS] = stars.rows.values[MAGNITUDE_COLUMNS] + magnitude_change
    labels = stars.labels.copy()
    labels[:, A_K_INDEX] += ebv_change[:, 0] * _A_K_PER_EBV
    return Batch(InputArrays(values, stars.rows.errors * transmission), labels, stars.weight)


def make_faint(
    field_noise: FieldNoise, rows: InputArrays, rng: Generator, brightest_g_mag: float = 14.5
) -> InputArrays:
    """Add the noise of a random G, from `brightest_g_mag` to 17.9, to flux and magnitudes."""
    assert rows.errors is not None
    row_count = len(rows.values)
    g_mag = brightest_g_mag + (_FAINTEST_G_MAG - brightest_g_mag) * rng.random(row_count) ** 0.8
    values = rows.values.copy()
    errors = rows.errors.copy()
    noisy = field_noise.add_noise(
        InputArrays(values[FLUX_COLUMNS], errors[FLUX_COLUMNS]), g_mag, rng
    )
    values[FLUX_COLUMNS] = noisy.values
    errors[FLUX_COLUMNS] = noisy.errors
    # The error of a magnitude grows by 0.02 mag for each magnitude beyond G = 13.
    deviates = rng.normal(size=(row_count, len(MAGNITUDE_NAMES)))
    values[MAGNITUDE_COLUMNS] += deviates * 0.02 * (g_mag[:, None] - 13)
    return InputArrays(values, errors)


def drop_some_magnitudes(rows: InputArrays, rng: Generator) -> InputArrays:
    """Remove all magnitudes of half of the rows, and each other one with probability 0.1."""
    row_count = len(rows.values)
    is_row_dropped = rng.random((row_count, 1)) < 0.5
    is_value_dropped = rng.random((row_count, len(MAGNITUDE_NAMES))) < 0.1
    values = rows.values.copy()
    values[MAGNITUDE_COLUMNS][is_row_dropped | is_value_dropped] = np.nan
    return InputArrays(values, rows.errors)


def drop_all_magnitudes(stars: Batch) -> Batch:
    """Return `stars` with every magnitude missing."""
    values = stars.rows.values.copy()
    values[MAGNITUDE_COLUMNS] = np.nan
    return stars.replace_rows(InputArrays(values, stars.rows.errors))


def inflate_errors_randomly(rows: InputArrays, rng: Generator) -> InputArrays:
    """Multiply some rows' errors by up to 20, as for a variable star or one with blended scans."""
    assert rows.errors is not None
    per_row = (len(rows.values), 1)
    log_factor = rng.uniform(0, 3, per_row)
    is_overstated = rng.random(per_row) < _OVERSTATED_ERROR_FRACTION
    factor = np.exp(np.where(is_overstated, log_factor, 0))
    return InputArrays(rows.values, rows.errors * factor.astype(np.float32))


def add_end_spikes(values: Array, min_factor: float, rng: Generator) -> Array:
    """Multiply one sample near an end of each row by `min_factor` to 60."""
    columns = rng.choice(_END_SAMPLES, len(values))
    factors = draw_log_uniform(min_factor, _MAX_SPIKE_FACTOR, len(values), rng)
    return add_spikes(values, columns, factors)


def add_some_end_spikes(rows: InputArrays, rng: Generator) -> InputArrays:
    """Add a spike to some rows, so that the model is robust to those that are not flagged."""
    is_spiked = rng.random((len(rows.values), 1)) < _SPIKED_FRACTION
    spiked = add_end_spikes(rows.values, 1, rng)
    return InputArrays(np.where(is_spiked, spiked, rows.values), rows.errors)
