"""`train`: a model from a user's labelled spectra."""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Table
from numpy.random import Generator

from .._utils.progress import Progress, ignore_progress
from .._utils.threads import check_threads
from .._utils.validation import Array, check_seed
from ..model.auxiliary_inputs import AuxiliaryInput, get_auxiliary_values
from ..model.continuum_basis import build_legendre_basis
from ..model.labels import reject_missing_markers
from ..model.model import Model
from ..model.targets import Classes, Target
from ..spectra.container import Spectra, check_spectra
from .batch import Batch
from .labelled_recipe import (
    LabelledSet,
    build_calibration_data,
    build_detector_data,
    build_training_data,
    choose_hyperparameters,
)
from .labels import (
    Labels,
    apply_class_weight,
    get_atmospheric_labels,
    get_model_error_floors,
    has_reddening_label,
    parse_labels,
)
from .model_error import are_model_atmospheres
from .pipeline import fit
from .recipe import Recipe, SystematicErrors
from .split import Subset, assign_subsets
from .usable_spectra import UsableSpectra, select_usable_spectra

_NOISE_GROUP_COUNT = 4


class TrainingResult(NamedTuple):
    """A trained model, and how the spectra were used.

    Attributes
    ----------
    model : Model
        The calibrated model.
    test_indices : ndarray of int
        The spectra on which its scores were measured.
    held_out_indices : ndarray of int
        The test spectra, and those that selected the best epoch and calibrated the model.
    skipped_count : int
        The number of spectra with no label, or with too few valid samples.
    """

    model: Model
    test_indices: Array
    held_out_indices: Array
    skipped_count: int


class TrainingOptions(NamedTuple):
    """The keyword-only arguments of `train`, which documents them."""

    members: int = 4
    epochs: int | None = None
    inputs: str | Sequence[str] = ()
    strangers: Spectra | None = None
    ignore_continuum: bool = False
    class_weight: str | Mapping[Any, float] | None = None
    model_error: bool | None = None
    description: str = ""
    threads: int | None = None
    progress: Progress = ignore_progress


def train(
    spectra: Spectra,
    targets: str | Sequence[str] = ("teff", "logg", "mh"),
    task: str | None = None,
    seed: int = 0,
    *,
    members: int = 4,
    epochs: int | None = None,
    inputs: str | Sequence[str] = (),
    strangers: Spectra | None = None,
    ignore_continuum: bool = False,
    class_weight: str | Mapping[Any, float] | None = None,
    model_error: bool | None = None,
    description: str = "",
    threads: int | None = None,
    progress: Progress = ignore_progress,
) -> Model:
    """Train a committee on the shapes of spectra, and calibrate it on held-out stars.

    Parameters
    ----------
    spectra : `stellarnn.Spectra`
        The spectra of 20 stars or more, with their labels in ``meta``.
    targets : str or sequence of str, default ("teff", "logg", "mh")
        The columns of ``spectra.meta`` to learn. Labels may be missing. A column
        ``<target>_error`` gives their errors. A label whose error is infinite is unknown.
    task : {"regress", "classify"}, optional
        By default, floats are regressed, and text or booleans classified. Integer labels
        require ``task``.
    seed : int, default 0
        The same seed gives the same model.
    members : int, default 4
        The number of networks in the committee.
    epochs : int, optional
        The number of passes over the training set. By default it depends on the number of stars.
    inputs : str or sequence of str, default ()
        Auxiliary inputs: columns of ``meta`` that the model uses beside the spectrum, such as a
        parallax. Any value may be missing. At prediction, so may the whole column.
    strangers : `stellarnn.Spectra`, optional
        Outliers that should be flagged ``UNFAMILIAR``, in addition to the built-in ones.
    ignore_continuum : bool, default False
        Whether to learn from lines and bands alone. The model then accepts calibrated flux, counts
        and normalised flux. Otherwise it accepts only the kind of flux that it was trained on.
    class_weight : "balanced" or mapping from class label to float, optional
        ``"balanced"`` gives every class the same total weight. A mapping multiplies the weights of
        some classes. The probabilities are then those of a sample with such class frequencies.
    model_error : bool, optional
        Whether to add the differences between real stars and model atmospheres. By default they
        are added if the spectra are recognised as model atmospheres.
    description : str, default ""
        A note that is stored with the model, such as the origin of its training set.
    threads : int, optional
        The maximum number of threads. By default all cores may be used.
    progress : callable, optional
        Called as ``progress(done, total)`` during training.

    Returns
    -------
    `stellarnn.Model`
        The calibrated model. Its ``scores`` were measured on held-out stars.

    Raises
    ------
    ValueError
        If a column is missing or unusable, if fewer than 20 different stars have labels and usable
        spectra, or if an argument is out of range.
    TypeError
        If ``spectra`` is not a `stellarnn.Spectra`, or a regression target does not hold numbers.
    """
    options = TrainingOptions(
        members=members,
        epochs=epochs,
        inputs=inputs,
        strangers=strangers,
        ignore_continuum=ignore_continuum,
        class_weight=class_weight,
        model_error=model_error,
        description=description,
        threads=threads,
        progress=progress,
    )
    return run_training(spectra, targets, task, seed, options).model


def run_training(
    spectra: Spectra,
    targets: str | Sequence[str],
    task: str | None,
    seed: int,
    options: TrainingOptions,
) -> TrainingResult:
    """Train as `train` does, and also return which spectra were held out."""
    target_names = _as_name_list(targets)
    labels = parse_labels(check_spectra(spectra).meta, target_names, task)
    if options.class_weight is not None:
        labels = apply_class_weight(labels, options.class_weight)
    rng = np.random.default_rng(check_seed(seed))
    usable = select_usable_spectra(spectra, has_label=labels.weight.max(axis=1) > 0)
    auxiliary = _parse_auxiliary_inputs(spectra.meta, _as_name_list(options.inputs), target_names)

    dataset = _build_labelled_set(spectra, usable, labels, auxiliary, options, rng)
    recipe = _build_recipe(dataset, labels.outputs, options, rng)
    return TrainingResult(
        model=fit(recipe, seed, check_threads(options.threads), options.progress),
        test_indices=usable.indices[dataset.subsets == Subset.TEST],
        held_out_indices=usable.indices[~dataset.is_training],
        skipped_count=len(spectra) - len(usable.indices),
    )


def _as_name_list(names: str | Sequence[str]) -> list[str]:
    return [names] if isinstance(names, str) else list(names)


def _parse_auxiliary_inputs(
    meta: Table, input_names: list[str], target_names: list[str]
) -> tuple[AuxiliaryInput, ...]:
    """Return the columns `input_names` of `meta` as auxiliary inputs, after checking them."""
    all_names = [str(name).lower() for name in input_names + target_names]
    if input_names and len(set(all_names)) < len(all_names):
        raise ValueError(f"inputs must name each column once, and no target, not {input_names}")
    auxiliary = tuple(AuxiliaryInput.from_meta(meta, name) for name in input_names)
    for column in auxiliary:
        reject_missing_markers(column.name, column.get_values(meta, len(meta)))
    return auxiliary


def _build_labelled_set(
    spectra: Spectra,
    usable: UsableSpectra,
    labels: Labels,
    auxiliary: tuple[AuxiliaryInput, ...],
    options: TrainingOptions,
    rng: Generator,
) -> LabelledSet:
    """Gather the labels and auxiliary inputs of the `usable` spectra, and split the stars."""
    meta = spectra.meta
    indices = usable.indices
    subsets = assign_subsets(meta, usable, labels, rng)
    atmospheric_labels = get_atmospheric_labels(meta, len(spectra))[indices]
    examples = Batch(
        rows=usable.rows,
        labels=labels.values[indices],
        weight=labels.weight[indices],
        variance=None if labels.variance is None else labels.variance[indices],
    )
    any_continuum = bool(options.ignore_continuum)
    return LabelledSet(
        model_input=replace(usable.model_input, any_continuum=any_continuum, auxiliary=auxiliary),
        examples=examples,
        auxiliary_values=get_auxiliary_values(auxiliary, meta, len(spectra))[indices],
        atmospheric_labels=atmospheric_labels,
        subsets=subsets,
        adds_model_error=_resolve_model_error(options.model_error, spectra, atmospheric_labels),
        adds_dust=not has_reddening_label(meta),
    )


def _resolve_model_error(
    model_error: bool | None, spectra: Spectra, atmospheric_labels: Array
) -> bool:
    """Return whether to add model error, given the argument `model_error` of `train`."""
    if model_error is None:
        return are_model_atmospheres(spectra, atmospheric_labels)
    incomplete_count = np.sum(~np.isfinite(atmospheric_labels).all(axis=1))
    if model_error and incomplete_count:
        raise ValueError(
            "model_error needs a teff, logg and mh for every spectrum, "
            f"but {incomplete_count} of {len(atmospheric_labels)} lack one"
        )
    return bool(model_error)


def _build_recipe(
    dataset: LabelledSet,
    outputs: tuple[Target, ...] | Classes,
    options: TrainingOptions,
    rng: Generator,
) -> Recipe:
    """Return the recipe of a model that learns `outputs` from `dataset`."""
    realistic = dataset.examples.augment(dataset.list_domain_augmentations(slice(None)), rng)
    calibration = build_calibration_data(dataset, realistic, rng)
    detector = build_detector_data(dataset, realistic, calibration, options.strangers, rng)
    wavelength_nm = dataset.wavelength_nm
    error_floors = get_model_error_floors(outputs) if dataset.adds_model_error else {}
    return Recipe(
        input=dataset.model_input,
        outputs=outputs,
        noise_groups={"flux": min(_NOISE_GROUP_COUNT, len(wavelength_nm))},
        ignored_shapes=build_legendre_basis(wavelength_nm) if options.ignore_continuum else None,
        uses_error_features=False,
        training=build_training_data(dataset, validation=calibration.held_out),
        detector=detector,
        calibration=calibration,
        systematic_errors=SystematicErrors(floors=error_floors),
        hyperparameters=choose_hyperparameters(dataset, options.members, options.epochs),
        description=str(options.description),
        extra_scores={"trained_on": dataset.training_count},
    )
