"""The inliers and outliers that train the novelty detector of "gaia-xp"."""

from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..model.inputs import InputArrays
from ..training.augmentation import drop_errors_randomly, normalize_flux, normalize_level
from ..training.batch import concatenate_rows
from ..training.outlier_classes import OutliersByClass, concatenate_outliers
from ..training.outliers import simulate_outliers
from .augmentation import add_end_spikes, drop_some_magnitudes, inflate_errors_randomly, make_faint
from .examples import FLUX_COLUMNS, MAGNITUDE_COLUMNS, MODEL_INPUT
from .field_noise import FieldNoise
from .outliers import simulate_objects
from .stars import MAGNITUDE_NAMES

_OBJECT_COUNT = 30_000
_GENERIC_OUTLIER_COUNT = 25_000
_MISMATCH_COUNT = 3000
_SPIKE_COUNT = 10_000
_MIN_SPIKE_FACTOR = 10
_FIELD_STAR_REPEATS = 4
_BRIGHT_G_MAG = 12
_VERY_FAINT_G_MAG = 16.5


def simulate_detector_examples(
    data_directory: Path, field_noise: FieldNoise, stars: InputArrays, rng: Generator
) -> tuple[InputArrays, OutliersByClass]:
    """Return inliers and outliers, both bright and faint, based on the training `stars`."""
    faint_stars = make_faint(field_noise, stars, rng)
    very_faint_stars = make_faint(field_noise, stars, rng, _VERY_FAINT_G_MAG)
    inliers = concatenate_rows([stars, faint_stars, very_faint_stars])
    bright_flux = _get_flux_rows(stars)

    objects = _simulate_bright_objects(data_directory, field_noise, bright_flux, rng)
    mismatches = _simulate_wrong_magnitudes(stars, rng)
    faint_objects = objects.replace_rows(make_faint(field_noise, objects.rows, rng))
    generic = simulate_outliers(
        _get_flux_rows(inliers), MODEL_INPUT, _GENERIC_OUTLIER_COUNT, extra_flux={}, rng=rng
    )
    outliers = [
        concatenate_outliers([objects, faint_objects]),
        generic.replace_rows(_append_missing_magnitudes(generic.rows)),
        mismatches,
        _simulate_spikes(bright_flux, rng),
    ]

    field_stars = InputArrays(field_noise.stars.flux.value, field_noise.stars.error_values)
    field_stars = _append_missing_magnitudes(normalize_level(field_stars))
    inliers = drop_some_magnitudes(inliers, rng)
    inliers = concatenate_rows([inliers] + [field_stars] * _FIELD_STAR_REPEATS)

    inliers = _vary_errors(inliers, rng)
    outliers = [part.replace_rows(_vary_errors(part.rows, rng)) for part in outliers]
    return inliers, concatenate_outliers(outliers)


def _simulate_bright_objects(
    data_directory: Path, field_noise: FieldNoise, bright_flux: InputArrays, rng: Generator
) -> OutliersByClass:
    """Return the objects of `simulate_objects`, with the errors of random bright stars."""
    objects = simulate_objects(data_directory, bright_flux.values, _OBJECT_COUNT, rng)
    flux = normalize_flux(objects.rows.values)
    errors = _draw_rows(bright_flux, len(flux), rng).errors
    assert errors is not None
    # Half get the noise of a bright star too, so that smoothness cannot identify an outlier.
    half = InputArrays(flux[::2], errors[::2])
    noisy_half = field_noise.add_noise(half, np.full(len(half.values), _BRIGHT_G_MAG), rng)
    flux[::2] = noisy_half.values
    errors[::2] = noisy_half.errors
    return objects.replace_rows(_append_missing_magnitudes(InputArrays(flux, errors)))


def _simulate_wrong_magnitudes(stars: InputArrays, rng: Generator) -> OutliersByClass:
    """Return stars whose magnitudes are all off by 0.6 to 4 mag, as after a wrong cross-match."""
    rows = _draw_rows(stars, _MISMATCH_COUNT, rng)
    per_row = (_MISMATCH_COUNT, 1)
    rows.values[MAGNITUDE_COLUMNS] += rng.choice([-1, 1], per_row) * rng.uniform(0.6, 4, per_row)
    return OutliersByClass(rows, "wrong_magnitudes")


def _simulate_spikes(bright_flux: InputArrays, rng: Generator) -> OutliersByClass:
    rows = _draw_rows(bright_flux, _SPIKE_COUNT, rng)
    spiked = InputArrays(add_end_spikes(rows.values, _MIN_SPIKE_FACTOR, rng), rows.errors)
    return OutliersByClass(_append_missing_magnitudes(spiked), "spike")


def _vary_errors(rows: InputArrays, rng: Generator) -> InputArrays:
    return drop_errors_randomly(inflate_errors_randomly(rows, rng), rng)


def _draw_rows(rows: InputArrays, count: int, rng: Generator) -> InputArrays:
    """Return copies of `count` rows, drawn with replacement."""
    return rows.take(rng.integers(len(rows.values), size=count))


def _get_flux_rows(rows: InputArrays) -> InputArrays:
    """Return the samples of `rows` without the magnitudes, at a level of 1."""
    return normalize_level(rows.take(FLUX_COLUMNS))


def _append_missing_magnitudes(flux_rows: InputArrays) -> InputArrays:
    return flux_rows.append_context(np.full((len(flux_rows.values), len(MAGNITUDE_NAMES)), np.nan))
