"""The input and targets of "gaia-xp", and the labelled stars in that form."""

from dataclasses import replace

import numpy as np

from .._utils.validation import Array
from ..model.auxiliary_inputs import AuxiliaryInput
from ..model.inputs import InputArrays, SpectralInput
from ..model.targets import Target
from ..nn import Committee, Schedule
from ..spectra import xp
from ..spectra.container import Spectra
from ..training.augmentation import normalize_level
from ..training.batch import Batch, concatenate_batches
from ..training.preprocessing import compute_features, fit_preprocessing
from .basis import SAMPLE_COUNT, WAVELENGTH_NM
from .stars import (
    MAGNITUDE_NAMES,
    MAX_COOL_TEFF,
    MAX_M_DWARF_TEFF,
    MIN_M_DWARF_LOGG,
    TARGET_NAMES,
    get_columns,
)

MODEL_INPUT = SpectralInput(
    WAVELENGTH_NM,
    str(xp.FLUX_UNIT),
    np.arange(SAMPLE_COUNT),
    auxiliary=tuple(AuxiliaryInput(name, "mag", is_magnitude=True) for name in MAGNITUDE_NAMES),
    release="Gaia DR3",
)
# The two groups of columns of that input.
FLUX_COLUMNS = np.s_[:, :SAMPLE_COUNT]
MAGNITUDE_COLUMNS = np.s_[:, SAMPLE_COUNT:]

TARGETS = (
    Target("teff", "K", is_log=True),
    Target("logg", "", is_log=False),
    Target("mh", "", is_log=False),
    Target("alpha", "", is_log=False, is_extra=True),
    Target("a_k", "mag", is_log=False, is_extra=True),
)
LOG_TEFF_INDEX = TARGET_NAMES.index("teff")
LOGG_INDEX = TARGET_NAMES.index("logg")
A_K_INDEX = TARGET_NAMES.index("a_k")

_MIN_CHECKED_TEFF = 5600
_MAX_LOG_TEFF_RESIDUAL = 0.22
_FOLD_COUNT = 4


def convert_to_batch(stars: Spectra) -> Batch:
    """Return labelled `stars` at a level of 1, with their magnitudes shifted to match."""
    flux = stars.flux.value
    level = abs(flux).mean(axis=1, keepdims=True, dtype=float)
    magnitudes = get_columns(stars, MAGNITUDE_NAMES) + 2.5 * np.log10(level)
    rows = normalize_level(InputArrays(flux, stars.error_values)).append_context(magnitudes)
    labels = get_columns(stars, TARGET_NAMES)
    labels[:, LOG_TEFF_INDEX] = np.log(labels[:, LOG_TEFF_INDEX])
    return Batch(rows, np.nan_to_num(labels), weight=np.isfinite(labels).astype(float))


def remove_mislabelled(stars: Batch) -> Batch:
    """Drop the warm stars whose Teff disagrees with a cross-validated estimate.

    APOGEE lists some F stars as hot, and some hot stars as F stars.
    """
    log_teff = stars.labels[:, LOG_TEFF_INDEX]
    is_warm = log_teff > np.log(_MIN_CHECKED_TEFF)
    warm_flux = stars.rows.values[is_warm, :SAMPLE_COUNT]
    residuals = np.zeros(len(log_teff))
    residuals[is_warm] = _predict_out_of_fold(warm_flux, log_teff[is_warm]) - log_teff[is_warm]
    return stars.take(abs(residuals) < _MAX_LOG_TEFF_RESIDUAL)


def _predict_out_of_fold(flux: Array, labels: Array) -> Array:
    """Predict each of `labels` with a small committee that was trained on the other folds."""
    rows = InputArrays(np.ascontiguousarray(flux))
    flux_input = replace(MODEL_INPUT, auxiliary=())
    steps = fit_preprocessing(
        flux_input, rows, noise_groups={"flux": 1}, component_count=60, whitening=0.3
    )
    features = compute_features(steps, rows)
    folds = np.arange(len(labels)) % _FOLD_COUNT
    predictions = np.empty(len(labels))
    for fold in range(_FOLD_COUNT):
        is_held_out = folds == fold
        committee = _train_small_committee(features[~is_held_out], labels[~is_held_out])
        predictions[is_held_out] = committee.predict(features[is_held_out])
    return predictions


def _train_small_committee(features: Array, labels: Array) -> Committee:
    committee = Committee(
        (64, 64, 64), members=2, activation="elu", loss="laplace", scale_inputs=False
    )
    schedule = Schedule(epochs=60, learning_rate=0.01, batch_size=64)
    return committee.anneal(lambda _epoch: (features, labels), schedule)


def oversample_rare_stars(stars: Batch) -> Batch:
    """Repeat the M dwarfs and the hot stars, which are too rare to affect the loss otherwise."""
    log_teff = stars.labels[:, LOG_TEFF_INDEX]
    logg = stars.labels[:, LOGG_INDEX]
    is_m_dwarf = (log_teff < np.log(MAX_M_DWARF_TEFF)) & (logg > MIN_M_DWARF_LOGG)
    is_hot = log_teff > np.log(MAX_COOL_TEFF)
    return concatenate_batches([stars, stars.take(is_m_dwarf), stars.take(is_hot)])
