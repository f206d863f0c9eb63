"""Defects of reduced spectra: spikes, wavelength shifts, broad artefacts and corrupted samples.

`values` is always (rows, columns). Functions that drop rows expect it at a level of 1.
"""

import numpy as np
from numpy.random import Generator

from ..._utils.validation import Array
from ...model.inputs import InputArrays
from .distributions import draw_log_uniform

_MIN_SIGNIFICANCE = 4  # of a noticeable change, in standard deviations of the noise
_MIN_VISIBLE_CHANGE = 0.3  # as a fraction of the level
_MIN_BROAD_FEATURE_CHANGE = 0.4


def add_spikes(values: Array, columns: Array, factors: Array) -> Array:
    """Return a copy of `values` in which row i has `columns[i]` multiplied by `factors[i]`."""
    spiked = values.copy()
    spiked[np.arange(len(values)), columns] *= factors
    return spiked


def shift_samples(values: Array, sample_count: int, rng: Generator) -> Array:
    """Shift the first `sample_count` columns of each row by 0.3 to 4 samples, in either direction.

    The flux is interpolated linearly, and held constant beyond the ends.
    """
    row_count = len(values)
    shift = draw_log_uniform(0.3, 4, row_count, rng) * rng.choice([-1, 1], row_count)
    position = (np.arange(sample_count) + shift[:, None]).clip(0, sample_count - 1)
    left_index = position.astype(int).clip(0, sample_count - 2)
    left = np.take_along_axis(values, left_index, axis=1)
    right = np.take_along_axis(values, left_index + 1, axis=1)
    shifted = values.copy()
    shifted[:, :sample_count] = left + (position - left_index) * (right - left)
    return shifted


def corrupt_samples(values: Array, rng: Generator) -> Array:
    """Negate each row, or overwrite a run of its samples with 0 or a negative missing-value marker.

    Rows that hardly change are dropped: where the flux is low anyway, zeros have no effect.
    """
    row_count, sample_count = values.shape
    per_row = (row_count, 1)
    run_length = np.ceil(sample_count * draw_log_uniform(0.01, 0.3, per_row, rng))
    # The clipping puts some of the runs at the very ends.
    relative_start = rng.uniform(-0.15, 1.15, per_row).clip(0, 1)
    run_start = (relative_start * (sample_count - run_length)).round()
    columns = np.arange(sample_count)
    is_in_run = (columns >= run_start) & (columns < run_start + run_length)

    marker = -(10 ** rng.uniform(-2, 3, per_row))
    has_marker = rng.random(per_row) < 0.3
    fill_value = np.where(has_marker, marker, 0)
    is_negated = rng.random(per_row) < 0.1
    corrupted = np.where(is_negated, -values, np.where(is_in_run, fill_value, values))
    return select_visibly_changed(values, corrupted)


def add_broad_features(values: Array, wavelength_order: Array, rng: Generator) -> Array:
    """Multiply each row by a broad bump, dip or step, and drop the rows that hardly change.

    `wavelength_order` holds the column indices in order of increasing wavelength.
    """
    per_row = (len(values), 1)
    position = np.argsort(wavelength_order) / len(wavelength_order)
    width = draw_log_uniform(0.008, 0.08, per_row, rng)
    centre = rng.random(per_row)
    distance = ((position - centre) / width).astype(np.float32)

    step_direction = rng.choice(np.array([-1, 1], np.float32), per_row)
    step = 0.5 + 0.5 * np.tanh(3 * distance * step_direction)
    gaussian = np.exp(-np.minimum(distance**2, 50) / 2)
    is_step = rng.random(per_row) < 0.3
    profile = np.where(is_step, step, gaussian)

    height = rng.uniform(0.5, 2, per_row) * rng.choice([-1, 1, 1], per_row)
    log_factor = (profile - np.median(profile, axis=1, keepdims=True)) * height.astype(np.float32)
    return select_visibly_changed(values, values * np.exp(log_factor), _MIN_BROAD_FEATURE_CHANGE)


def select_visibly_changed(
    original: Array, changed: Array, min_change: float = _MIN_VISIBLE_CHANGE
) -> Array:
    """Return the rows of `changed` with a sample more than `min_change` from `original`."""
    return changed[np.abs(changed - original).max(axis=1) > min_change]


def select_noticeable_rows(original: InputArrays, changed: Array) -> InputArrays:
    """Return the rows of `changed` whose change stands out from the errors of `original`.

    They keep those errors. Samples with an unknown error do not count.
    """
    assert original.errors is not None
    errors = np.where(original.errors > 0, original.errors, np.inf)
    significance = np.linalg.norm((changed - original.values) / errors, axis=1)
    return InputArrays(changed, original.errors).take(significance > _MIN_SIGNIFICANCE)
