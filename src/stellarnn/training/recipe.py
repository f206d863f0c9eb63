"""`Recipe`: everything that a workflow decides about its model."""

from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import NamedTuple

import numpy as np

from .._utils.validation import Array
from ..model.inputs import InputArrays, ModelInput
from ..model.targets import Classes, Target
from ..nn import Schedule
from .augmentation import Augmentation
from .batch import Batch, concatenate_batches
from .outlier_classes import OutliersByClass


class ExampleSource(NamedTuple):
    """One kind of training example. `draw(version)` returns a batch, which is then augmented."""

    draw: Callable[[int], Batch]
    augmentations: Sequence[Augmentation] = ()


@dataclass(frozen=True, kw_only=True)
class TrainingData:
    """The examples that train the committee.

    Attributes
    ----------
    sources : sequence of ExampleSource
        Each version of the training set has one batch from every source.
    version_count : int
        The number of versions. The epochs cycle through them.
    validation : Batch, optional
        Selects each member's best epoch. Without it, the last epoch is kept.
    noiseless : InputArrays, optional
        The rows to which the principal components and the decoder are fitted, so that neither
        models noise. The default is version 0, and for the decoder its least noisy rows.
    """

    sources: Sequence[ExampleSource]
    version_count: int
    validation: Batch | None = None
    noiseless: InputArrays | None = None

    def draw_examples(self, version: int, seed: int) -> Batch:
        """Return one version of the training set. It depends only on `version` and `seed`."""
        rng = np.random.default_rng([seed, version])
        batches = [
            source.draw(version).augment(source.augmentations, rng) for source in self.sources
        ]
        return concatenate_batches(batches)


class DetectorBatch(NamedTuple):
    """Inliers, and the outliers that were simulated with them."""

    inliers: InputArrays
    outliers: OutliersByClass


@dataclass(frozen=True, kw_only=True)
class DetectorData:
    """The examples that train the novelty detector.

    Attributes
    ----------
    inliers : InputArrays
        Spectra that should not be flagged.
    outliers : OutliersByClass
        Spectra that should be flagged.
    held_out_inliers : InputArrays
        Set the thresholds of the detector, and of the check of the auxiliary inputs.
    false_alarm_rate : float
        The fraction of `held_out_inliers` that the detector's network may flag.
    extra_batches : sequence of callable
        Each simulates more inliers and outliers. Only the features of a batch stay in memory.
    """

    inliers: InputArrays
    outliers: OutliersByClass
    held_out_inliers: InputArrays
    false_alarm_rate: float = 0.006
    extra_batches: Sequence[Callable[[], DetectorBatch]] = ()

    def iter_batches(self) -> Iterator[DetectorBatch]:
        """Yield `inliers` with `outliers`, and then simulate and yield each of `extra_batches`."""
        yield DetectorBatch(self.inliers, self.outliers)
        for simulate_batch in self.extra_batches:
            yield simulate_batch()


@dataclass(frozen=True, kw_only=True)
class CalibrationData:
    """The held-out stars that calibrate and score a model.

    Attributes
    ----------
    held_out : Batch
        Calibrates the errors or probabilities, and sets the thresholds of the reliability flags.
    test : Batch
        Gives the scores.
    recalibration : sequence of Batch
        After scoring, the calibration is repeated on these batches, if there are any. They may
        therefore include the test stars. See `calibrate_model` for the role of each.
    noise_gain_examples : Batch, optional
        Determines how much the input's errors widen the stated errors, unless
        `Recipe.uses_error_features`. The default is `held_out`.
    ambiguity_examples : Batch, optional
        Trains the classifier that predicts large residuals. The default is version 0 of the
        training set.
    max_ambiguous_fraction : float
        The fraction of `held_out` that this classifier may flag.
    """

    held_out: Batch
    test: Batch
    recalibration: Sequence[Batch] = ()
    noise_gain_examples: Batch | None = None
    ambiguity_examples: Batch | None = None
    max_ambiguous_fraction: float = 0.004


@dataclass(frozen=True)
class FixedTemperature:
    """The calibration of a classifier whose temperature is known, as from cross-validation."""

    temperature: float = 1


class ErrorFloor(NamedTuple):
    """An error that is added in quadrature to those of a target.

    `size` is in the target's unit, or in its natural logarithm if `Target.is_log`. If
    `is_relative`, it is a fraction instead: of the estimate for a logarithmic target, and of the
    typical label for a linear one.
    """

    size: float
    is_relative: bool = False


@dataclass(frozen=True, kw_only=True)
class SystematicErrors:
    """The errors of real stars that simulated calibration data do not show.

    They are applied last, so they affect neither the scores nor the thresholds of the flags.

    Attributes
    ----------
    floors : mapping from str to ErrorFloor
        The floor for each target name. Other targets have none.
    scale : float
        Multiplies the calibrated errors.
    uses_single_error_scale : bool
        Whether the scale that was calibrated on input without errors also serves input with them.
    """

    floors: Mapping[str, ErrorFloor] = field(default_factory=dict)
    scale: float = 1
    uses_single_error_scale: bool = False


@dataclass(frozen=True, kw_only=True)
class Hyperparameters:
    """The sizes of the networks and of the projection, and how the networks are trained.

    Attributes
    ----------
    hidden_sizes : tuple of int
        The widths of the hidden layers of each committee member.
    member_count : int
        The number of networks in the committee.
    schedule : Schedule
        The committee's training schedule.
    component_count, whitening, residual_rank
        As in `fit_preprocessing`.
    detector_hidden_sizes, detector_schedule
        As `hidden_sizes` and `schedule`, for the novelty detector.
    precision : str
        The precision of training. "bfloat16" suits data whose noise exceeds its rounding error.
    """

    hidden_sizes: tuple[int, ...]
    member_count: int
    schedule: Schedule
    component_count: int
    whitening: float
    residual_rank: int | None = None
    detector_hidden_sizes: tuple[int, ...]
    detector_schedule: Schedule
    precision: str = "float32"


@dataclass(frozen=True, kw_only=True)
class Recipe:
    """The complete specification of a model, from which `pipeline.fit` trains it.

    Attributes
    ----------
    input : ModelInput
        The data that the model takes.
    outputs : tuple of Target, or Classes
        What the model estimates, or the classes that it distinguishes.
    noise_groups : mapping from str to int
        For each block of samples, the number of groups in which its noise is measured.
    ignored_shapes : ndarray of shape (samples, shapes) or (samples,), optional
        Changes of ln flux to which the model must be invariant.
    uses_error_features : bool
        Whether the committee receives the input's errors. They can leak a label, as when faint
        stars are mostly giants. If False, they only widen the stated errors.
    training, detector, calibration, systematic_errors, hyperparameters
        See the class of each.
    description : str
        Becomes `Model.description`.
    extra_scores : mapping
        Added to `Model.scores`.
    """

    input: ModelInput
    outputs: tuple[Target, ...] | Classes
    noise_groups: Mapping[str, int]
    ignored_shapes: Array | None = None
    uses_error_features: bool = True
    training: TrainingData
    detector: DetectorData
    calibration: CalibrationData | FixedTemperature
    systematic_errors: SystematicErrors = SystematicErrors()
    hyperparameters: Hyperparameters
    description: str = ""
    extra_scores: Mapping[str, object] = field(default_factory=dict)
