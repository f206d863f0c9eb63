"""Cross-validate the infrared models on real IRAS spectra, against support vector machines."""

import zlib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.table import Table
from doc_tables import TableRows
from rejection_flags import is_rejected
from sklearn.model_selection import GridSearchCV, KFold
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC

import stellarnn as snn
from stellarnn._utils.threads import map_in_threads
from stellarnn.iras.classes import (
    CLASS_COUNT,
    CLASSES_BY_LETTER,
    AgreementCounts,
    compute_agreement,
    get_label_column,
    get_letter_class_mask,
)
from stellarnn.iras.instrument import MODEL_INPUTS, MODEL_RANGES_UM, resample_to_channels
from stellarnn.iras.recipe import compute_label_likelihoods, train_classifier
from stellarnn.model.inputs import InputArrays
from stellarnn.training.batch import Batch
from stellarnn.training.calibration import fit_temperature, set_temperature

FOLD_COUNT = 5  # fold 0 influenced no choice in the simulator or the training
SVM_PARAMETER_GRID = {"svc__C": [1, 10, 100], "svc__gamma": [0.001, 0.003, 0.01]}


class CrossValidation(NamedTuple):
    """The out-of-fold results of one model on the real spectra."""

    predicted: np.ndarray  # the labels, with -1 for a spectrum that `is_rejected`
    flags: np.ndarray
    temperature: float  # calibrates the probabilities; fitted on all folds


def read_lrs_spectra(path: Path) -> snn.Spectra:
    """Read uncorrected F_λ, with the label columns lrs_class, kwok_class and volk_class."""
    return snn.read(path, wavelength_unit="um", flux_unit="W / (m2 um)")


def assign_folds(meta: Table) -> np.ndarray:
    """Return each spectrum's fold, which depends only on its name."""
    return np.array([zlib.crc32(name.encode()) % FOLD_COUNT for name in meta["name"]])


def count_agreement(predicted: np.ndarray, meta: Table) -> AgreementCounts:
    """Compare the `predicted` labels with Kwok's letters and Volk's classes in `meta`."""
    return compute_agreement(predicted, _get_letters(meta), _get_exact_labels(meta))


def _get_letters(meta: Table) -> np.ndarray:
    return get_label_column(meta, "kwok_class", "")


def _get_exact_labels(meta: Table) -> np.ndarray:
    return get_label_column(meta, "volk_class", -1)


def _get_model_flux(name: str, stars: snn.Spectra) -> np.ndarray:
    """Return the flux of `stars` in the channels that the model `name` uses."""
    model_input = MODEL_INPUTS[name]
    flux = resample_to_channels(stars, model_input)
    return np.ascontiguousarray(flux[:, model_input.used_indices])


def cross_validate(name: str, stars: snn.Spectra) -> CrossValidation:
    """Train the model `name` without each fold of `stars` in turn, and predict that fold."""
    folds = assign_folds(stars.meta)
    flux = resample_to_channels(stars)
    models = map_in_threads(
        lambda fold: train_classifier(flux[folds != fold], stars.meta[folds != fold], name),
        range(FOLD_COUNT),
    )
    calibration_batches = _build_calibration_batches(name, stars)

    def fit_fold_temperature(fold_indices: Iterable[int]) -> float:
        pairs = [(models[fold], calibration_batches[fold]) for fold in fold_indices]
        return fit_temperature(pairs, prior_weight=0)

    channels = MODEL_INPUTS[name].used_indices
    cropped_stars = snn.Spectra(stars.wavelength[channels], stars.flux[:, channels])
    probabilities = np.empty((len(stars), CLASS_COUNT))
    flags = np.empty(len(stars), int)
    for fold, model in enumerate(models):
        temperature = fit_fold_temperature(other for other in range(FOLD_COUNT) if other != fold)
        rows = folds == fold
        results = set_temperature(model, temperature).predict_arrays(cropped_stars[rows])
        probabilities[rows], _, flags[rows] = results
    predicted = np.where(is_rejected(flags), -1, probabilities.argmax(axis=1))
    return CrossValidation(predicted, flags, fit_fold_temperature(range(FOLD_COUNT)))


def _build_calibration_batches(name: str, stars: snn.Spectra) -> list[Batch]:
    """Return each fold's spectra that were labelled by eye: with a class, or else with a letter."""
    exact_labels = _get_exact_labels(stars.meta)[:, None]
    allowed_classes = np.where(
        exact_labels >= 0,
        exact_labels == np.arange(CLASS_COUNT),
        get_letter_class_mask(_get_letters(stars.meta)),
    )
    batch = Batch(InputArrays(_get_model_flux(name, stars)), allowed_classes)
    is_labelled = allowed_classes.any(axis=1)
    folds = assign_folds(stars.meta)
    return [batch.take(is_labelled & (folds == fold)) for fold in range(FOLD_COUNT)]


def _cross_validate_svm(
    flux: np.ndarray, labels: np.ndarray, is_labelled: np.ndarray, folds: np.ndarray
) -> np.ndarray:
    """Return the out-of-fold labels of a support vector machine that is tuned within each fold."""
    search = GridSearchCV(
        make_pipeline(StandardScaler(), SVC()),
        SVM_PARAMETER_GRID,
        cv=KFold(4, shuffle=True, random_state=0),
    )
    predicted = np.empty_like(labels)
    for fold in range(FOLD_COUNT):
        is_training = is_labelled & (folds != fold)
        search.fit(flux[is_training], labels[is_training])
        predicted[folds == fold] = search.predict(flux[folds == fold])
    return predicted


def _predict_baselines(name: str, stars: snn.Spectra) -> dict[str, np.ndarray]:
    """Return the out-of-fold labels of each baseline, on the channels of the model `name`."""
    flux = _get_model_flux(name, stars)
    folds = assign_folds(stars.meta)
    letters = _get_letters(stars.meta)
    exact_labels = _get_exact_labels(stars.meta)
    likelihoods, weights = compute_label_likelihoods(stars.meta)

    has_letter = get_letter_class_mask(letters).any(axis=1)
    predicted_letters = _cross_validate_svm(flux, letters, has_letter, folds)
    # A predicted letter counts as the first of its classes.
    letter_labels = np.array([CLASSES_BY_LETTER[letter][0] for letter in predicted_letters])
    return {
        "SVM, on the letters": letter_labels,
        "SVM, on Volk's classes": _cross_validate_svm(flux, exact_labels, exact_labels >= 0, folds),
        "SVM, on all labels": _cross_validate_svm(
            flux, likelihoods.argmax(axis=1), weights > 0, folds
        ),
    }


def build_accuracy_table(stars: snn.Spectra, results: Mapping[str, CrossValidation]) -> TableRows:
    """Return the table of the agreement of each model in `results`, and of its baselines."""
    rows: TableRows = [("µm", "", "Letters", "Volk's classes")]
    for name, result in results.items():
        min_um, max_um = MODEL_RANGES_UM[name]
        labels_by_method = {f"`{name}`": result.predicted} | _predict_baselines(name, stars)
        for method, predicted in labels_by_method.items():
            counts = count_agreement(predicted, stars.meta)
            fractions = [
                f"{agreeing_count / total_count:.1%}"
                for agreeing_count, total_count in (counts["letters"], counts["classes"])
            ]
            rows.append((f"{min_um} to {max_um}", method, *fractions))
    return rows


def measure_accuracy(data_directory: Path) -> TableRows:
    """Return the cross-validated accuracy. This trains 15 models, and takes minutes."""
    stars = read_lrs_spectra(data_directory / "iras/lrs.csv")
    return build_accuracy_table(stars, {name: cross_validate(name, stars) for name in MODEL_INPUTS})
