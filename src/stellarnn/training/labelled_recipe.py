"""The parts of the recipe for a user's labelled spectra."""

import math
from collections.abc import Mapping
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

from .._utils.validation import Array, check_integer, require_finite
from ..model.continuum_basis import build_legendre_basis
from ..model.inputs import InputArrays, SpectralInput
from ..nn import Schedule
from ..spectra.container import Spectra
from ..synthetic.hot_stars import simulate_hot_stars
from .augmentation import (
    Augmentation,
    add_noise,
    add_noise_to_half,
    drop_errors_randomly,
    randomize_continuum,
)
from .batch import Batch, concatenate_rows
from .model_error import ModelErrorAugmentation
from .outlier_classes import concatenate_outliers
from .outliers import resample_inliers, simulate_outliers, simulate_unstated_noise
from .recipe import (
    CalibrationData,
    DetectorBatch,
    DetectorData,
    ExampleSource,
    Hyperparameters,
    TrainingData,
)
from .split import Subset

_AUXILIARY_DROP_PROBABILITY = 0.2  # for each value, and again for all values of a star
_TOTAL_AUGMENTED_ROWS = 200_000  # in all versions of the training set
_VERSION_COUNT_RANGE = (2, 40)
_MAX_INLIER_VALUES = 15_000_000
_INLIER_COUNT_RANGE = (2000, 30_000)
# The inliers are simulated in batches of this many values, or of the size of a larger training set.
# A batch with its outliers and temporary arrays takes about 75 bytes per value.
_INLIER_VALUES_PER_BATCH = 5_000_000
_MAX_HOT_STAR_COUNT = 10_000
_DEFAULT_STEP_COUNT = 16_000
_MAX_EPOCHS = 100_000
_MAX_COMPONENT_COUNT = 88


@dataclass(frozen=True, kw_only=True)
class LabelledSet:
    """The usable spectra of a training set. Every array has one row per spectrum.

    Attributes
    ----------
    model_input : SpectralInput
        The input of the model.
    examples : Batch
        The unaugmented spectra, at a level of 1, without the auxiliary inputs.
    auxiliary_values : ndarray of shape (rows, inputs)
        The auxiliary inputs, NaN where missing.
    atmospheric_labels : ndarray of shape (rows, 3)
        Teff, log g and [M/H], NaN where unknown.
    subsets : ndarray of shape (rows,)
        The `Subset` of each spectrum.
    adds_model_error : bool
        Whether the spectra are model atmospheres that must be made to resemble real stars.
    adds_dust : bool
        Whether that includes a slight reddening.
    """

    model_input: SpectralInput
    examples: Batch
    auxiliary_values: Array
    atmospheric_labels: Array
    subsets: Array
    adds_model_error: bool
    adds_dust: bool

    @property
    def wavelength_nm(self) -> Array:
        """The wavelengths of the samples that the model uses."""
        return self.model_input.nm[self.model_input.used_indices]

    @property
    def has_errors(self) -> bool:
        """Whether the spectra have flux errors."""
        return self.examples.rows.errors is not None

    @property
    def is_training(self) -> Array:
        """A mask of the spectra that train the model."""
        return self.subsets == Subset.TRAINING

    @property
    def training_count(self) -> int:
        """The number of spectra that train the model."""
        return int(self.is_training.sum())

    @property
    def error_augmentation(self) -> Augmentation:
        """The augmentation that yields rows both with errors and without them."""
        return drop_errors_randomly if self.has_errors else add_noise_to_half

    def list_domain_augmentations(self, index: Array | slice) -> list[Augmentation]:
        """Return the augmentations that make the indexed spectra resemble the model's input."""
        augmentations: list[Augmentation] = []
        if self.adds_model_error:
            parameters = self.atmospheric_labels[index]
            augmentations.append(
                ModelErrorAugmentation(self.wavelength_nm, parameters, self.adds_dust)
            )
        if self.model_input.any_continuum:
            legendre_basis = build_legendre_basis(self.wavelength_nm)
            augmentations.append(partial(randomize_continuum, legendre_basis))
        return augmentations


def build_training_data(dataset: LabelledSet, validation: Batch) -> TrainingData:
    """Return the training spectra, with the augmentations that are redrawn for each version."""
    examples = dataset.examples.take(dataset.is_training)
    domain_augmentations = dataset.list_domain_augmentations(dataset.is_training)
    augmentations: list[Augmentation] = [
        *domain_augmentations,
        dataset.error_augmentation,
        partial(_append_auxiliary_values, dataset.auxiliary_values[dataset.is_training]),
    ]
    # Hiding errors does not change what the committee receives, so one version is sufficient.
    version_count = 1
    if domain_augmentations or dataset.model_input.auxiliary or not dataset.has_errors:
        preferred_count = _TOTAL_AUGMENTED_ROWS // dataset.training_count
        version_count = int(np.clip(preferred_count, *_VERSION_COUNT_RANGE))
    return TrainingData(
        sources=[ExampleSource(lambda _version: examples, augmentations)],
        version_count=version_count,
        validation=validation,
    )


def build_calibration_data(
    dataset: LabelledSet, realistic: Batch, rng: Generator
) -> CalibrationData:
    """Return the held-out rows of `realistic`, the examples after the domain augmentations.

    The recalibration has two batches: all held-out stars, and the same with the errors toggled.
    That removes the errors if the spectra have any, and otherwise adds noise with its errors.
    """
    auxiliary_values = dataset.auxiliary_values
    is_held_out = ~dataset.is_training
    is_validation = dataset.subsets == Subset.VALIDATION
    # The errors must hold for stars without auxiliary inputs too. No test input is dropped.
    incomplete = realistic.augment([partial(_append_auxiliary_values, auxiliary_values)], rng)
    complete = realistic.replace_rows(realistic.rows.append_context(auxiliary_values))
    validation = incomplete.take(is_validation)

    toggle_augmentations: list[Augmentation] = [
        _remove_errors if dataset.has_errors else add_noise,
        partial(_append_auxiliary_values, auxiliary_values[is_held_out]),
    ]
    errors_toggled = realistic.take(is_held_out).augment(toggle_augmentations, rng)
    if dataset.has_errors:
        validation_with_errors = validation
    else:
        validation_with_errors = errors_toggled.take(is_validation[is_held_out])
    return CalibrationData(
        held_out=validation,
        test=complete.take(dataset.subsets == Subset.TEST),
        recalibration=[incomplete.take(is_held_out), errors_toggled],
        noise_gain_examples=validation_with_errors,
    )


def build_detector_data(
    dataset: LabelledSet,
    realistic: Batch,
    calibration: CalibrationData,
    user_outliers: Spectra | None,
    rng: Generator,
) -> DetectorData:
    """Return inliers from the training rows of `realistic`, and outliers that resemble them."""
    sample_count = len(dataset.wavelength_nm)
    preferred_count = min(dataset.training_count, _MAX_INLIER_VALUES // sample_count)
    total_count = int(np.clip(preferred_count, *_INLIER_COUNT_RANGE))
    max_batch_size = max(preferred_count, _INLIER_VALUES_PER_BATCH // sample_count)
    batch_count = math.ceil(total_count / max_batch_size)
    batch_size = math.ceil(total_count / batch_count)

    user_flux = {}
    if user_outliers is not None:
        chunks = dataset.model_input.iter_samples(user_outliers)
        user_flux["user_supplied"] = np.vstack([chunk.values for chunk in chunks])
        require_finite("strangers", user_flux["user_supplied"])
    simulate_batch = partial(_simulate_detector_batch, dataset, realistic, user_flux, batch_size)
    first_batch = simulate_batch(dataset.training_count, rng)
    seeds = rng.integers(2**63, size=batch_count - 1).tolist()

    def simulate_extra_batch(batch_index: int) -> DetectorBatch:
        real_count = max(dataset.training_count - batch_index * batch_size, 0)
        return simulate_batch(real_count, np.random.default_rng(seeds[batch_index - 1]))

    held_out, errors_toggled = calibration.recalibration
    held_out_inliers = held_out.rows
    if not dataset.has_errors:
        held_out_inliers = concatenate_rows([held_out.rows, errors_toggled.rows])
    return DetectorData(
        inliers=first_batch.inliers,
        outliers=first_batch.outliers,
        held_out_inliers=held_out_inliers,
        extra_batches=[partial(simulate_extra_batch, index) for index in range(1, batch_count)],
    )


def _simulate_detector_batch(
    dataset: LabelledSet,
    realistic: Batch,
    user_flux: Mapping[str, Array],
    count: int,
    real_count: int,
    rng: Generator,
) -> DetectorBatch:
    """Return `count` inliers, of which up to `real_count` are training rows, and their outliers."""
    wavelength_nm = dataset.wavelength_nm
    inliers = resample_inliers(realistic.rows.take(dataset.is_training), count, rng, real_count)
    inliers = dataset.error_augmentation(inliers, rng)

    hot_star_count = min(count, _MAX_HOT_STAR_COUNT)
    hot_stars = simulate_hot_stars(
        realistic.rows.values, dataset.atmospheric_labels, wavelength_nm, hot_star_count, rng
    )
    extra_flux = {"hot_star": hot_stars, **user_flux}
    outliers = [simulate_outliers(inliers, dataset.model_input, count, extra_flux, rng)]
    if not dataset.has_errors and not dataset.adds_model_error:
        outliers.append(simulate_unstated_noise(inliers, rng))

    training_auxiliary_values = dataset.auxiliary_values[dataset.is_training]

    def append_random_auxiliary_values(rows: InputArrays) -> InputArrays:
        values = rng.choice(training_auxiliary_values, len(rows.values))
        return _append_auxiliary_values(values, rows, rng)

    inliers = append_random_auxiliary_values(inliers)
    outliers = [part.replace_rows(append_random_auxiliary_values(part.rows)) for part in outliers]
    return DetectorBatch(inliers, concatenate_outliers(outliers))


def choose_hyperparameters(
    dataset: LabelledSet, member_count: int, epochs: int | None
) -> Hyperparameters:
    """Return network sizes and a schedule that suit the size of `dataset`."""
    star_count = dataset.training_count
    batch_size = int(np.clip(star_count // 48, 16, 128))
    if epochs is None:
        epochs = int(np.clip(_DEFAULT_STEP_COUNT * batch_size / star_count, 20, 200))
    schedule = Schedule(
        epochs=check_integer("epochs", epochs, 1, _MAX_EPOCHS),
        learning_rate=0.01 * (batch_size / 128) ** 0.5,
        batch_size=batch_size,
    )
    if star_count < 3000:
        layer_width = 64
    elif star_count < 100_000:
        layer_width = 96
    else:
        layer_width = 160
    return Hyperparameters(
        hidden_sizes=(layer_width,) * 4,
        member_count=member_count,
        schedule=schedule,
        # The basis stays incomplete, because the networks infer the noise from its residual.
        component_count=min(_MAX_COMPONENT_COUNT, 2 * len(dataset.wavelength_nm) // 3),
        whitening=0.3,
        detector_hidden_sizes=(64, 64),
        detector_schedule=Schedule(epochs=12, learning_rate=0.005, batch_size=64, shrinkage=1),
    )


def _remove_errors(rows: InputArrays, _rng: Generator) -> InputArrays:
    return InputArrays(rows.values)


def _append_auxiliary_values(values: Array, rows: InputArrays, rng: Generator) -> InputArrays:
    """Append `values`, (rows, inputs), with some dropped, so that they stay optional."""
    if values.size == 0:
        return rows
    is_kept = rng.random(values.shape) > _AUXILIARY_DROP_PROBABILITY
    is_kept &= rng.random((len(values), 1)) > _AUXILIARY_DROP_PROBABILITY
    return rows.append_context(np.where(is_kept, values, np.nan))
