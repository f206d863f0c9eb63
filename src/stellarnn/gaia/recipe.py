"""The recipe of the model "gaia-xp"."""

from functools import partial
from pathlib import Path

import numpy as np
from numpy.random import Generator

from ..model.inputs import InputArrays
from ..model.model import Model
from ..nn import Schedule
from ..training.augmentation import Augmentation
from ..training.batch import Batch, concatenate_batches
from ..training.pipeline import fit
from ..training.recipe import (
    CalibrationData,
    DetectorData,
    ExampleSource,
    Hyperparameters,
    Recipe,
    TrainingData,
)
from .augmentation import (
    add_some_end_spikes,
    drop_all_magnitudes,
    drop_some_magnitudes,
    make_faint,
    vary_reddening,
)
from .detector_data import simulate_detector_examples
from .examples import (
    LOG_TEFF_INDEX,
    MODEL_INPUT,
    TARGETS,
    convert_to_batch,
    oversample_rare_stars,
    remove_mislabelled,
)
from .field_noise import FieldNoise
from .stars import MAX_COOL_TEFF, StarSplit, group_stars, load_labelled_stars

HYPERPARAMETERS = Hyperparameters(
    hidden_sizes=(160,) * 4,
    member_count=3,  # more members gain under 1%, and each costs a microsecond per star
    schedule=Schedule(epochs=150, learning_rate=0.006, batch_size=256, shrinkage=3),
    component_count=100,
    whitening=0.3,
    detector_hidden_sizes=(128, 128),
    detector_schedule=Schedule(epochs=30, learning_rate=0.004, batch_size=256, shrinkage=1),
    precision="bfloat16",
)
_SEED = 0
_HELD_OUT_COUNT = 2600  # of the known stars; these calibrate the model
_VERSION_COUNT = 50
_FAINT_VERSION_OFFSET = 1000  # makes the faint copy's reddening independent of the bright one's
_DESCRIPTION = (
    "Gaia DR3 XP spectra down to G = 17.65, with APOGEE's labels. The scores are on real stars "
    "below 6850 K and G = 15, without 2MASS."
)


def train_model(data_directory: Path, hyperparameters: Hyperparameters = HYPERPARAMETERS) -> Model:
    """Train "gaia-xp" on the files in `data_directory`."""
    recipe = build_recipe(data_directory, load_labelled_stars(data_directory), hyperparameters)
    return fit(recipe, _SEED)


def build_recipe(
    data_directory: Path, stars: StarSplit, hyperparameters: Hyperparameters
) -> Recipe:
    """Return the recipe for the labelled `stars`, with noise and outliers from `data_directory`."""
    rng = np.random.default_rng(_SEED)
    field_noise = FieldNoise(data_directory, is_test=False)
    known = convert_to_batch(stars.known)
    held_out = known.take(slice(_HELD_OUT_COUNT))
    uncleaned = known.take(slice(_HELD_OUT_COUNT, None))
    training_stars = oversample_rare_stars(remove_mislabelled(uncleaned))

    inliers, outliers = simulate_detector_examples(
        data_directory, field_noise, training_stars.rows, rng
    )
    held_out_inliers = _add_faint_copies(held_out, field_noise, rng, copy_count=4).rows
    test = convert_to_batch(group_stars(stars.test).cool)
    return Recipe(
        input=MODEL_INPUT,
        outputs=TARGETS,
        noise_groups={"flux": 4},
        uses_error_features=False,  # or the committee would learn that faint stars are giants
        training=_build_training_data(training_stars, field_noise),
        detector=DetectorData(
            inliers=inliers, outliers=outliers, held_out_inliers=held_out_inliers
        ),
        calibration=_build_calibration_data(held_out, test, uncleaned, field_noise, rng),
        hyperparameters=hyperparameters,
        description=_DESCRIPTION,
        extra_scores={"trained_on": len(uncleaned.labels)},
    )


def _build_training_data(stars: Batch, field_noise: FieldNoise) -> TrainingData:
    """Return versions that have each star once as observed, and once with a faint star's noise."""
    bright_source = ExampleSource(
        draw=partial(vary_reddening, stars),
        augmentations=[drop_some_magnitudes, add_some_end_spikes],
    )
    faint_source = ExampleSource(
        draw=lambda version: vary_reddening(stars, _FAINT_VERSION_OFFSET + version),
        augmentations=[partial(make_faint, field_noise), drop_some_magnitudes],
    )
    return TrainingData(sources=[bright_source, faint_source], version_count=_VERSION_COUNT)


def _build_calibration_data(
    held_out: Batch, test: Batch, uncleaned: Batch, field_noise: FieldNoise, rng: Generator
) -> CalibrationData:
    """Return the calibration data. `uncleaned` has the training stars, even the mislabelled."""
    # Only the cool stars set the errors, because the labels of hot ones are too often wrong.
    cool = held_out.take(held_out.labels[:, LOG_TEFF_INDEX] < np.log(MAX_COOL_TEFF))
    bright = drop_all_magnitudes(cool)
    bright_and_faint = _add_faint_copies(cool, field_noise, rng, copy_count=3)
    without_errors = bright.replace_rows(InputArrays(bright.rows.values))
    return CalibrationData(
        held_out=drop_all_magnitudes(held_out),
        test=drop_all_magnitudes(test),
        recalibration=[bright, bright_and_faint, without_errors],
        noise_gain_examples=bright,
        ambiguity_examples=_add_faint_copies(uncleaned, field_noise, rng, copy_count=1),
        max_ambiguous_fraction=0.01,
    )


def _add_faint_copies(
    stars: Batch, field_noise: FieldNoise, rng: Generator, copy_count: int
) -> Batch:
    """Return `stars` and `copy_count` faint copies of each, all with some magnitudes missing."""
    faint_augmentations: list[Augmentation] = [
        partial(make_faint, field_noise),
        drop_some_magnitudes,
    ]
    faint_copies = [stars.augment(faint_augmentations, rng) for _ in range(copy_count)]
    return concatenate_batches([stars.augment([drop_some_magnitudes], rng), *faint_copies])
