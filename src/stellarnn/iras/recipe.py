"""The recipe of the infrared classifiers: simulated spectra, and real ones with inexact labels."""

from collections.abc import Mapping
from functools import partial
from typing import NamedTuple

import numpy as np
from astropy.table import Table
from numpy.random import Generator

from .._utils.validation import Array
from ..model.inputs import InputArrays, SpectralInput
from ..model.model import Model
from ..model.targets import Classes
from ..nn import Schedule
from ..training.augmentation import corrupt_samples
from ..training.batch import Batch, concatenate_rows
from ..training.outlier_classes import concatenate_outliers, label_outliers
from ..training.pipeline import fit
from ..training.recipe import (
    DetectorData,
    ExampleSource,
    FixedTemperature,
    Hyperparameters,
    Recipe,
    TrainingData,
)
from .classes import CLASS_COUNT, CLASSES, get_label_column, get_letter_class_mask
from .instrument import MODEL_INPUTS, MODEL_RANGES_UM, RAW_OVER_CORRECTED
from .training_set import (
    add_glitches,
    apply_cohen_correction_to_half,
    blend_within_classes,
    reobserve_spectra,
    simulate_examples,
    simulate_outliers,
)


class _AtlasGroup(NamedTuple):
    """Codes of the LRS Atlas, their intended classes, and the classes confused with those."""

    codes: range
    intended: list[int]
    confused: list[int]


# The Atlas's codes were assigned automatically, so they give likelihoods and not exact labels. No
# code has class 13 as an intended class.
_ATLAS_GROUPS = (
    _AtlasGroup(range(12, 16), intended=[3], confused=[12, 10, 15]),
    _AtlasGroup(range(16, 20), intended=[2], confused=[3, 12]),
    _AtlasGroup(range(21, 25), intended=[12], confused=[6, 13]),
    _AtlasGroup(range(25, 30), intended=[6], confused=[13, 8]),
    _AtlasGroup(range(31, 40), intended=[5], confused=[4, 13, 9]),
    _AtlasGroup(range(41, 45), intended=[15], confused=[1, 13, 10, 12]),
    _AtlasGroup(range(45, 50), intended=[1], confused=[15, 13]),
    _AtlasGroup(range(61, 70), intended=[8], confused=[6]),
    _AtlasGroup(range(71, 80), intended=[9], confused=[7, 16, 5]),
    _AtlasGroup(range(80, 82), intended=[4, 16], confused=[9]),
    _AtlasGroup(range(82, 97), intended=[0], confused=[16, 4, 9]),
)
_CONFUSED_LIKELIHOOD = 0.7
_UNRELATED_LIKELIHOOD = 0.02

# The weight of a real spectrum, by its most precise label. A simulated one has a weight of 1.
_ATLAS_WEIGHT = 0.1
_LETTER_WEIGHT = 8.0
_EXACT_WEIGHT = 40.0
# Volk's class 12 includes spectra that look featureless, so at full weight it would absorb class 3.
_WEAK_SILICATE_CLASS = 12
_WEAK_SILICATE_WEIGHT = 14.0

_COPIES_PER_REAL_SPECTRUM = 24  # in each version
_VERSION_COUNT = 12
_INLIER_VERSION_COUNT = 5
# The simulator's seed is _SEED_STRIDE * (the model's seed) + (the version or _HELD_OUT_STREAM).
_SEED_STRIDE = 1000
_HELD_OUT_STREAM = 999
_HYPERPARAMETERS = Hyperparameters(
    hidden_sizes=(64, 64),
    member_count=6,
    schedule=Schedule(epochs=70, learning_rate=0.006, shrinkage=12),
    component_count=30,
    whitening=0.8,
    detector_hidden_sizes=(96, 96),
    detector_schedule=Schedule(epochs=30, learning_rate=0.005, shrinkage=1),
)


def train_classifier(
    real_flux: Array,
    meta: Table,
    name: str = "iras",
    seed: int = 0,
    *,
    temperature: float = 1,
    scores: Mapping[str, object] | None = None,
) -> Model:
    """Train one of the infrared classifiers.

    Parameters
    ----------
    real_flux : ndarray of shape (spectra, 93)
        Real spectra without the Cohen correction, as from `resample_to_channels`.
    meta : Table
        Their labels, as `compute_label_likelihoods` takes them.
    name : str
        The key of the model in `MODEL_INPUTS`.
    seed : int
        The same seed gives the same model.
    temperature, scores
        The calibration and the scores of the model. There are too few exact labels to hold any
        out, so both come from a cross-validation of this function.

    Returns
    -------
    Model
        The trained classifier.
    """
    model_input = MODEL_INPUTS[name]
    training = _build_training_data(real_flux, meta, model_input, seed)
    descriptions = tuple(spectral_class.description for spectral_class in CLASSES)
    min_um, max_um = MODEL_RANGES_UM[name]
    recipe = Recipe(
        input=model_input,
        outputs=Classes(tuple(range(CLASS_COUNT)), descriptions),
        noise_groups={"flux": 1},
        ignored_shapes=np.log(RAW_OVER_CORRECTED[model_input.used_indices]),
        training=training,
        detector=_build_detector_data(training, model_input, seed),
        calibration=FixedTemperature(temperature),
        hyperparameters=_HYPERPARAMETERS,
        description=(
            f"Trained on simulated sources and {len(real_flux)} real IRAS spectra, from {min_um} "
            f"to {max_um} µm. The scores are cross-validated on the real ones."
        ),
        extra_scores=scores or {},
    )
    return fit(recipe, seed)


def compute_label_likelihoods(meta: Table) -> tuple[Array, Array]:
    """Return how well each class fits each real spectrum's labels, (n, 17), and the n weights.

    The labels are the columns lrs_class (the Atlas's code), kwok_class (a letter) and volk_class
    (the exact class). Any may be missing. The likelihoods of a spectrum have a maximum of 1.
    """
    likelihoods = np.ones((len(meta), CLASS_COUNT))
    weight = np.zeros(len(meta))

    atlas_codes = get_label_column(meta, "lrs_class", -1)
    for group in _ATLAS_GROUPS:
        group_likelihoods = np.full(CLASS_COUNT, _UNRELATED_LIKELIHOOD)
        group_likelihoods[group.intended] = 1
        group_likelihoods[group.confused] = _CONFUSED_LIKELIHOOD
        is_in_group = np.isin(atlas_codes, group.codes)
        likelihoods[is_in_group] = group_likelihoods
        weight[is_in_group] = _ATLAS_WEIGHT

    letter_mask = get_letter_class_mask(get_label_column(meta, "kwok_class", ""))
    has_letter = letter_mask.any(axis=1)
    likelihoods[has_letter] *= letter_mask[has_letter]
    weight[has_letter] = _LETTER_WEIGHT

    exact_labels = get_label_column(meta, "volk_class", -1)
    has_exact_label = exact_labels >= 0
    likelihoods[has_exact_label] = exact_labels[has_exact_label, None] == np.arange(CLASS_COUNT)
    weight[has_exact_label] = _EXACT_WEIGHT
    weight[exact_labels == _WEAK_SILICATE_CLASS] = _WEAK_SILICATE_WEIGHT
    return likelihoods / likelihoods.max(axis=1, keepdims=True), weight


def _build_training_data(
    real_flux: Array, meta: Table, model_input: SpectralInput, seed: int
) -> TrainingData:
    """Return fresh simulated spectra for each version, and varied copies of the real ones."""
    likelihoods, weight = compute_label_likelihoods(meta)
    copy_indices = np.tile(np.arange(len(real_flux)), _COPIES_PER_REAL_SPECTRUM)
    copies = Batch(InputArrays(real_flux), likelihoods, weight).take(copy_indices)

    def select_channels(rows: InputArrays, _rng: Generator) -> InputArrays:
        return _select_used_channels(rows, model_input)

    simulated_source = ExampleSource(
        draw=lambda version: simulate_examples(_SEED_STRIDE * seed + version),
        augmentations=[add_glitches, select_channels],
    )
    real_source = ExampleSource(
        draw=lambda _version: copies,
        augmentations=[
            partial(blend_within_classes, copies.labels.argmax(axis=1)),
            apply_cohen_correction_to_half,
            reobserve_spectra,
            add_glitches,
            select_channels,
        ],
    )
    return TrainingData(sources=[simulated_source, real_source], version_count=_VERSION_COUNT)


def _build_detector_data(
    training: TrainingData, model_input: SpectralInput, seed: int
) -> DetectorData:
    """Return the first versions of `training` as inliers, with simulated and corrupted outliers."""
    versions = [training.draw_examples(version, seed) for version in range(_INLIER_VERSION_COUNT)]
    inliers = concatenate_rows([batch.rows for batch in versions])
    objects = simulate_outliers(seed)
    objects = objects.replace_rows(_select_used_channels(objects.rows, model_input))
    rng = np.random.default_rng([seed, _HELD_OUT_STREAM])
    corrupted = label_outliers(corrupt_samples(inliers.values, rng), "corrupted")
    held_out = simulate_examples(_SEED_STRIDE * seed + _HELD_OUT_STREAM)
    return DetectorData(
        inliers=inliers,
        outliers=concatenate_outliers([objects, corrupted]),
        held_out_inliers=_select_used_channels(held_out.rows, model_input),
        false_alarm_rate=0.004,
    )


def _select_used_channels(rows: InputArrays, model_input: SpectralInput) -> InputArrays:
    return rows.take(np.s_[:, model_input.used_indices])
