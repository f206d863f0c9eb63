"""Selecting the spectra and samples that can train a model."""

from typing import NamedTuple

import numpy as np

from .._core.infer.estimate import MAX_MISSING_FRACTION
from .._utils.limits import MAX_MODEL_SAMPLES
from .._utils.validation import Array
from ..model.inputs import InputArrays, SpectralInput
from ..spectra.container import Spectra
from ..spectra.interpolation import interpolate_masked
from ..spectra.xp import get_releases
from .augmentation import normalize_level
from .labels import MIN_STAR_COUNT

_MIN_MODEL_SAMPLES = 4


class UsableSpectra(NamedTuple):
    """The result of `select_usable_spectra`.

    Attributes
    ----------
    model_input : SpectralInput
        The wavelengths, the flux unit and the samples that the model uses.
    rows : InputArrays
        Those samples of the usable spectra, at a level of 1.
    indices : ndarray of shape (rows,)
        The index of each row in the original spectra.
    """

    model_input: SpectralInput
    rows: InputArrays
    indices: Array


def select_usable_spectra(spectra: Spectra, has_label: Array) -> UsableSpectra:
    """Return the spectra that have a label, enough valid samples, and some flux.

    Samples that most spectra lack are left out of the model. Other masked ones are interpolated.
    """
    flux, unit, mask = spectra.get_arrays()
    sample_count = flux.shape[1]
    if not _MIN_MODEL_SAMPLES <= sample_count <= MAX_MODEL_SAMPLES:
        raise ValueError(
            f"a model takes {_MIN_MODEL_SAMPLES} to {MAX_MODEL_SAMPLES:,} samples, "
            f"not {sample_count:,}; resample the spectra"
        )
    errors = spectra.error_values
    used_samples = np.arange(sample_count)
    is_usable = has_label.copy()
    if mask is not None:
        used_samples = _find_common_samples(mask)
        if len(used_samples) < _MIN_MODEL_SAMPLES:
            raise ValueError(
                f"a model needs at least {_MIN_MODEL_SAMPLES} samples that are valid in half of "
                f"the spectra or more, but the mask leaves {len(used_samples)} of {sample_count:,}"
            )
        is_usable &= mask[:, used_samples].sum(axis=1) <= MAX_MISSING_FRACTION * len(used_samples)
        flux = _fill_masked(spectra, flux, mask)
        if errors is not None:
            errors = _fill_masked(spectra, errors, mask)
    is_usable &= (np.abs(flux[:, used_samples]) > 0).any(axis=1)
    indices = np.flatnonzero(is_usable)
    if len(indices) < MIN_STAR_COUNT:
        raise ValueError(
            f"training needs {MIN_STAR_COUNT} labelled, usable spectra, but has {len(indices)}"
        )

    selection = np.ix_(indices, used_samples)
    rows = InputArrays(flux[selection])
    if errors is not None and errors[selection].any():
        rows = InputArrays(rows.values, errors[selection])
    releases = get_releases(spectra.grid, spectra.meta)
    release = releases.pop() if len(releases) == 1 else ""
    model_input = SpectralInput(spectra.grid.nm, str(unit), used_samples, release=release)
    return UsableSpectra(model_input, normalize_level(rows), indices)


def _find_common_samples(mask: Array) -> Array:
    """Return the indices of the samples that are valid in at least half of the non-empty rows."""
    non_empty_mask = mask[~mask.all(axis=1)]
    return np.flatnonzero(2 * non_empty_mask.sum(axis=0) <= len(non_empty_mask))


def _fill_masked(spectra: Spectra, values: Array, mask: Array) -> Array:
    """Return a copy of `values`, the flux or errors of `spectra`, interpolated where masked."""
    filled = values.copy()
    for row_indices, interpolated, _, _ in interpolate_masked(spectra.grid, values, mask):
        filled[row_indices] = interpolated
    return filled
