"""The method of Willemsen et al. 2003: observe a grid of models, train on half, score the rest.

Label arrays have the columns log Teff, log g, [M/H] and, with extinction, E(B-V).
"""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from astropy.table import Table

from .._utils.validation import Array
from ..nn import Committee
from ..spectra.atmospheres import get_label_array
from ..spectra.container import Spectra
from .features import LOG_TEFF_COLUMN, MH_COLUMN, PARAMETERS, compute_features
from .observations import Observations, concatenate_observations
from .simulate.observe import observe

# The paper's Table 2, in K. A range includes its lower limit, and H2 also includes 50000 K.
TEFF_RANGES = {
    "L1": (2000, 4000),
    "L2": (4000, 6000),
    "L3": (6000, 8000),
    "M1": (8000, 10000),
    "M2": (10000, 12000),
    "H1": (12000, 20000),
    "H2": (20000, 50000),
}
EBV_STEPS = (0, 0.15, 0.3, 0.45, 0.6, 0.8, 1)
HIDDEN_LAYER_SIZES = (7, 7)
MEMBER_COUNT = 3
ITERATION_COUNT = 500

# As in the paper, [M/H] is scored only for cool stars that are not metal-poor.
_MIN_SCORED_MH = -0.3
_MAX_TEFF_FOR_MH = 8000  # exclusive

# These keep a grid node on the intended side of a limit, despite rounding errors in its labels.
_TEFF_ROUNDING_FACTOR = 1 + 1e-9
_MH_ROUNDING_TOLERANCE = 1e-6


def get_range_index(teff: Array) -> Array:
    """Return the index into `TEFF_RANGES` of each `teff`, in K, or that of the nearest range."""
    inner_limits = [low for low, _ in TEFF_RANGES.values()][1:]
    return np.searchsorted(inner_limits, np.asarray(teff) * _TEFF_ROUNDING_FACTOR, side="right")


def get_label_ranges(labels: Array) -> Array:
    """Return the index into `TEFF_RANGES` of each row of the label array `labels`."""
    return get_range_index(10 ** labels[:, LOG_TEFF_COLUMN])


def split_models(teff: Array, seed: int) -> Array:
    """Return a mask that selects a random half of the models in each Teff range for training."""
    rng = np.random.default_rng(seed)
    range_indices = get_range_index(teff)
    is_training = np.zeros(len(range_indices), bool)
    for range_index in range(len(TEFF_RANGES)):
        shuffled_models = rng.permutation(np.flatnonzero(range_indices == range_index))
        is_training[shuffled_models[: len(shuffled_models) // 2]] = True
    return is_training


@dataclass(frozen=True)
class Sample:
    """Examples for a network.

    Attributes
    ----------
    X : ndarray, shape (n_examples, n_features)
        The inputs, from `compute_features`.
    Y : ndarray, shape (n_examples, n_labels)
        The labels.
    model_index : ndarray, shape (n_examples,)
        The row of the library from which each example was simulated.
    """

    X: Array
    Y: Array
    model_index: Array

    def select_models(self, is_selected: Array) -> Self:
        """Return all examples of the models in `is_selected`, a mask over the library.

        Splitting by model keeps the reddened copies of a test star out of the training set.
        """
        return self.select_rows(is_selected[self.model_index])

    def select_rows(self, rows: Array) -> Self:
        """Return the examples that the index or mask `rows` selects."""
        return type(self)(self.X[rows], self.Y[rows], self.model_index[rows])


def observe_ebv_steps(
    library: Spectra,
    v_mag: float | Array,
    frames: int,
    extinction: bool = True,
    start: int = 0,
    **observe_options: Any,
) -> Observations:
    """Observe the whole `library` at each of `EBV_STEPS` in turn, or only at 0 if not `extinction`.

    The other parameters are those of `observe`, but the default extraction is the paper's "sum".
    """
    observe_options.setdefault("extraction", "sum")
    ebv_steps = EBV_STEPS if extinction else (0,)
    batches = [
        observe(library, v_mag, ebv, frames, start=start + step * len(library), **observe_options)
        for step, ebv in enumerate(ebv_steps)
    ]
    invalid_models = np.flatnonzero(np.isnan(batches[0].dispi).any(axis=1))
    if len(invalid_models) > 0:
        raise ValueError(
            f"model {invalid_models[0]} of the library is masked, or has no light in V"
        )
    # The metadata is not needed, and is slow to concatenate.
    return concatenate_observations([replace(batch, meta=Table()) for batch in batches])


def attach_labels(library: Spectra, X: Array) -> Sample:
    """Return a `Sample` of the features `X`, whose rows are ordered as by `observe_ebv_steps`."""
    ebv_step, model_index = np.divmod(np.arange(len(X)), len(library))
    labels = get_label_array(library.meta)[model_index]
    has_extinction = len(X) > len(library)
    if has_extinction:
        labels = np.column_stack([labels, np.take(EBV_STEPS, ebv_step)])
    return Sample(X, labels, model_index)


def observe_models(library: Spectra, v_mag: float, frames: int, **options: Any) -> Sample:
    """Return the features and labels of `library`. `options` go to `observe_ebv_steps`."""
    observations = observe_ebv_steps(library, v_mag, frames, **options)
    return attach_labels(library, compute_features(observations))


def train_committee(
    sample: Sample,
    seed: int = 0,
    hidden: tuple[int, ...] = HIDDEN_LAYER_SIZES,
    iterations: int = ITERATION_COUNT,
    threads: int | None = None,
    callback: Callable[[int, int, float], object] | None = None,
) -> Committee:
    """Train the paper's committee on `sample`, by conjugate gradients.

    `hidden` has the sizes of the hidden layers. `callback` receives the index of the member, the
    iteration and the loss.
    """
    # The paper gives no weight decay. This value is a unit Gaussian prior on each weight.
    decay = 1 / len(sample.X)
    committee = Committee(hidden, MEMBER_COUNT, decay=decay, seed=seed, threads=threads)
    return committee.fit(sample.X, sample.Y, "cg", iterations, callback=callback)


class RangeCommittees:
    """One committee for each Teff range.

    Parameters
    ----------
    sample : Sample
        The training examples.
    range_indices : ndarray, shape (n_examples,)
        The Teff range of each example.
    **training_options
        Keywords of `train_committee`.
    """

    def __init__(self, sample: Sample, range_indices: Array, **training_options: Any) -> None:
        self._label_count = sample.Y.shape[1]
        self._committees = {}
        for range_index in np.unique(range_indices):
            range_sample = sample.select_rows(range_indices == range_index)
            self._committees[range_index] = train_committee(range_sample, **training_options)

    def predict(self, X: Array, range_indices: Array) -> Array:
        """Return the labels of each row of `X`, from the committee that `range_indices` selects.

        They are NaN for a range that had no training examples.
        """
        predicted = np.full((len(X), self._label_count), np.nan)
        for range_index, committee in self._committees.items():
            is_in_range = range_indices == range_index
            predicted[is_in_range] = committee.predict(X[is_in_range])
        return predicted


def compute_absolute_errors(predicted: Array, true: Array) -> Array:
    """Return the absolute errors of the label array `predicted`, with shape (n_stars, n_labels).

    The error of Teff is a fraction. That of [M/H] is NaN where the paper does not score it.
    """
    errors = np.abs(predicted - true)
    errors[:, LOG_TEFF_COLUMN] *= np.log(10)
    is_cool = 10 ** true[:, LOG_TEFF_COLUMN] * _TEFF_ROUNDING_FACTOR < _MAX_TEFF_FOR_MH
    is_metal_rich = true[:, MH_COLUMN] >= _MIN_SCORED_MH - _MH_ROUNDING_TOLERANCE
    errors[~(is_cool & is_metal_rich), MH_COLUMN] = np.nan
    return errors


def compute_mean_errors(predicted: Array, true: Array) -> dict[str, float]:
    """Return the mean absolute error of each of `PARAMETERS` (the paper's equation 1).

    It is NaN for a parameter that no star is scored on, or that the labels lack.
    """
    absolute_errors = compute_absolute_errors(predicted, true)
    mean_errors = dict.fromkeys(PARAMETERS, np.nan)
    for name, errors in zip(PARAMETERS, absolute_errors.T, strict=False):
        if np.isfinite(errors).any():
            mean_errors[name] = float(np.nanmean(errors))
    return mean_errors


def compute_errors_by_range(predicted: Array, true: Array) -> Array:
    """Return the mean errors in each range of the true Teff, as (n_ranges, n_parameters)."""
    range_indices = get_label_ranges(true)
    rows = []
    for range_index in range(len(TEFF_RANGES)):
        is_in_range = range_indices == range_index
        mean_errors = compute_mean_errors(predicted[is_in_range], true[is_in_range])
        rows.append(list(mean_errors.values()))
    return np.array(rows)
