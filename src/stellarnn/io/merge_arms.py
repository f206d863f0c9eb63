"""Merging of the arms, orders or channels of an object into one spectrum."""

from collections import defaultdict
from collections.abc import Callable, Hashable, Mapping, Sequence
from functools import cache
from itertools import islice, pairwise
from typing import Any, NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import Table
from numpy.typing import DTypeLike

from .._utils.validation import Array
from ..spectra.container import Spectra, convert_flux
from .identities import Identity, build_identities, get_identifiers, is_same_object, is_unnamed
from .origins import get_origin, record_merge, set_origin

# An overlap is a fraction of the narrower wavelength range. Between these two thresholds, two
# spectra are arms only if their fluxes agree in the overlap.
_MAX_TYPICAL_OVERLAP = 0.5  # up to this, they are arms
_MAX_OVERLAP = 0.8  # from this on, they are repeat visits
_MAX_LEVEL_DIFFERENCE = 0.1  # of the median fluxes in the overlap, as a fraction of their sum

# An arm is compared with only this many of the object's latest visits, to bound the time.
_MAX_VISITS_COMPARED = 50
# Those visits are searched for among this many with the same identifier, such as a mask's slits.
_MAX_VISITS_SEARCHED = 2000
# Up to this many runs of adjacent samples, copying slices is faster than fancy indexing.
_MAX_COPIED_RUNS = 100
# Wavelengths within this relative difference are equal; it is about float32's resolution.
_WAVELENGTH_TOLERANCE = 2e-7

# Receives the path of the first arm and a message, for each group of arms that cannot be merged.
type MergeErrorHandler = Callable[[str, str], None]


class Arm(NamedTuple):
    """One arm of some stars: the wavelengths, and plain arrays of shape (stars, samples).

    The arrays may have any byte order.
    """

    wavelength: u.Quantity
    flux: Array
    uncertainty: Array | None
    mask: Array


def merge_arms(
    parts: Sequence[Spectra], join: bool = False, on_error: MergeErrorHandler | None = None
) -> list[Spectra]:
    """Return `parts`, with the arms of each object merged into one spectrum.

    Arms have the same main identifier, and satisfy `is_same_object` with the option `join`.
    Arms with incompatible units raise `ValueError`. With `on_error`, they are reported and omitted.
    """
    if len({part.grid for part in parts}) < 2:
        return list(parts)
    keys = [_get_key(part, join) for part in parts]
    identities = None
    if _has_partially_shared_stars(keys) or _has_partially_matching_rows(parts, keys, join):
        identities = [[identity] for part in parts for identity in build_identities(part)]
        keys = [
            key[row : row + 1]
            for part, key in zip(parts, keys, strict=True)
            for row in range(len(part))
        ]
        parts = [_select_row(part, row) for part in parts for row in range(len(part))]
    merged_parts = []
    for group in group_objects(parts, keys, join, identities):
        arms = [parts[index] for index in group]
        try:
            merged_parts.append(_merge_group(arms))
        except ValueError as error:
            if on_error is None:
                raise
            first_path, *other_paths = (get_origin(arm).path for arm in arms)
            on_error(first_path, f"cannot be merged with {', '.join(other_paths)}: {error}")
    return merged_parts


def _get_key(part: Spectra, join: bool) -> tuple[Hashable, ...]:
    """Return, for each row of `part`, the value that it shares with its other arms."""
    if target := get_origin(part).target:
        return (("target", target),)
    # With `join`, an unnamed spectrum is merged only with those of the target assigned to it.
    return () if join and is_unnamed(part) else get_identifiers(part)


def _select_row(part: Spectra, row: int) -> Spectra:
    selection = part[row]
    set_origin(selection, get_origin(part))
    return selection


def _merge_group(arms: Sequence[Spectra]) -> Spectra:
    merged = splice_spectra(arms)
    if len(arms) > 1:
        record_merge(merged, arms)
    return merged


def _has_partially_shared_stars(identifiers: Sequence[tuple[Hashable, ...]]) -> bool:
    """Return whether a star occurs in two parts whose lists of `identifiers` differ."""
    occurrences = [star for part_stars in set(identifiers) for star in set(part_stars)]
    return len(set(occurrences)) < len(occurrences)


def _has_partially_matching_rows(
    parts: Sequence[Spectra], keys: Sequence[tuple[Hashable, ...]], join: bool
) -> bool:
    """Return whether two parts have the same `keys`, but the same object in only some rows."""
    first_parts: dict[Hashable, Spectra] = {}
    for part, key in zip(parts, keys, strict=True):
        first = first_parts.setdefault(key, part)
        if len(key) > 1 and first.grid is not part.grid:
            pairs = zip(build_identities(first), build_identities(part), strict=True)
            if len({is_same_object(*pair, join) for pair in pairs}) > 1:
                return True
    return False


def group_objects(
    parts: Sequence[Spectra],
    keys: Sequence[Hashable],
    join: bool = False,
    identities: Sequence[list[Identity]] | None = None,
) -> list[list[int]]:
    """Return the groups of `group_arms`, where all rows must also satisfy `is_same_object`.

    `identities` has those of the rows of each part. By default, they are built when needed.
    """

    @cache
    def get_identities(index: int) -> list[Identity]:
        return identities[index] if identities else build_identities(parts[index])

    def has_same_objects(first_index: int, second_index: int) -> bool:
        pairs = zip(get_identities(first_index), get_identities(second_index), strict=True)
        return all(is_same_object(first, second, join) for first, second in pairs)

    return group_arms(parts, keys, has_same_objects)


def group_arms(
    parts: Sequence[Spectra],
    keys: Sequence[Hashable],
    has_same_objects: Callable[[int, int], bool] = lambda _first, _second: True,
) -> list[list[int]]:
    """Return the indices of `parts` in groups that have one key and cover different wavelengths.

    `keys` identifies the object of each part. A part with an empty key forms a separate group.
    `has_same_objects` must be true for each pair of indices in a group.
    """
    groups: list[list[int]] = []
    visits_by_key: defaultdict[Hashable, list[list[int]]] = defaultdict(list)
    for index, (part, key) in enumerate(zip(parts, keys, strict=True)):
        visits = visits_by_key[key] if key else []
        matching_visits = (
            visit
            for visit in islice(reversed(visits), _MAX_VISITS_SEARCHED)
            if all(has_same_objects(index, other_index) for other_index in visit)
        )
        for visit in reversed(list(islice(matching_visits, _MAX_VISITS_COMPARED))):
            if all(_can_be_arms(part, parts[other_index]) for other_index in visit):
                visit.append(index)
                break
        else:
            new_visit = [index]
            visits.append(new_visit)
            groups.append(new_visit)
    return groups


def _can_be_arms(first: Spectra, second: Spectra) -> bool:
    """Return whether two spectra of one object are different arms, rather than repeat visits."""
    first_min, first_max = first.grid.centre[[0, -1]]
    second_min, second_max = second.grid.centre[[0, -1]]
    overlap_min = max(first_min, second_min)
    overlap_max = min(first_max, second_max)
    overlap = (overlap_max - overlap_min) / min(first_max - first_min, second_max - second_min)
    is_ambiguous = _MAX_TYPICAL_OVERLAP < overlap < _MAX_OVERLAP
    if not is_ambiguous or first.flux.unit != second.flux.unit:
        return bool(overlap < _MAX_OVERLAP)

    # Adjacent slits of a mask also have shifted ranges, so such arms must agree in the overlap.
    first_level = _compute_median_flux(first, overlap_min, overlap_max)
    second_level = _compute_median_flux(second, overlap_min, overlap_max)
    tolerance = _MAX_LEVEL_DIFFERENCE * abs(first_level + second_level)
    return abs(first_level - second_level) <= tolerance


def _compute_median_flux(spectra: Spectra, min_nm: float, max_nm: float) -> float:
    is_in_range = (spectra.grid.nm >= min_nm) & (spectra.grid.nm <= max_nm)
    return float(np.median(np.nan_to_num(spectra.flux.value[:, is_in_range])))


def splice_spectra(parts: Sequence[Spectra]) -> Spectra:
    """Merge `parts`, arms of the same stars, using the units and the `meta` of the first."""
    first = parts[0]
    if len(parts) == 1:
        return first
    arms = []
    for part in parts:
        flux, error = convert_flux(part, first.flux.unit)
        arms.append(Arm(part.wavelength, flux, error, part.mask))
    return merge_arm_arrays(arms, first.flux.unit, first.meta)


def merge_arm_arrays(
    arms: Sequence[Arm],
    unit: u.UnitBase,
    meta: Table | Mapping[str, Any],
    to_sigma: Callable[[Array], Array] = np.asarray,
) -> Spectra:
    """Return the samples of all `arms`, whose flux is in `unit`, sorted along the spectral axis.

    Samples at the same wavelength are replaced by their inverse-variance weighted mean. The
    result has errors if every arm has uncertainties, which `to_sigma` converts to σ.
    """
    axis_unit = arms[0].wavelength.unit
    axis: u.Quantity = np.hstack([arm.wavelength.to(axis_unit, u.spectral()) for arm in arms])
    order = np.argsort(axis.value, kind="stable")
    sorted_axis = axis.value[order]
    # Each run of equal wavelengths gives one output sample.
    is_run_start = np.diff(sorted_axis, prepend=0) > _WAVELENGTH_TOLERANCE * sorted_axis
    is_duplicated = ~is_run_start | np.append(~is_run_start[1:], False)

    flux, error, mask = _gather_samples(arms, order[is_run_start], to_sigma)
    if is_duplicated.any():
        duplicates = _gather_samples(arms, order[is_duplicated], to_sigma)
        means = _average_runs(duplicates, run_starts=np.flatnonzero(is_run_start[is_duplicated]))
        output_indices = np.flatnonzero(is_duplicated[is_run_start])
        flux[:, output_indices] = means.flux
        mask[:, output_indices] = means.mask
        if error is not None:
            error[:, output_indices] = means.error
    error_quantity = None if error is None else error << unit
    return Spectra(axis[order[is_run_start]], flux << unit, error_quantity, mask, meta)


class _Samples(NamedTuple):
    """Flux, σ and mask, each of shape (stars, samples)."""

    flux: Array
    error: Array | None
    mask: Array


def _gather_samples(
    arms: Sequence[Arm], indices: Array, to_sigma: Callable[[Array], Array]
) -> _Samples:
    """Return the samples at `indices`, which count through all `arms` in order."""
    flux = _gather_columns([arm.flux for arm in arms], indices)
    mask = _gather_columns([arm.mask for arm in arms], indices, bool)
    uncertainties = [arm.uncertainty for arm in arms if arm.uncertainty is not None]
    if len(uncertainties) < len(arms):
        return _Samples(flux, None, mask)
    return _Samples(flux, to_sigma(_gather_columns(uncertainties, indices)), mask)


def _average_runs(samples: _Samples, run_starts: Array) -> _Samples:
    """Return the weighted mean of the valid `samples` in each run. A run without any is masked."""
    if samples.error is None:
        sigma = np.zeros(samples.flux.shape)
    else:
        sigma = samples.error.astype(np.float64)
    is_valid = ~samples.mask & np.isfinite(samples.flux) & np.isfinite(sigma)
    # An error of 0 means "unknown". Such a sample has weight 1, and an invalid one has weight 0.
    weights = np.where(is_valid, 1 / np.where(is_valid & (sigma > 0), sigma, 1) ** 2, 0)

    total_weight = np.add.reduceat(weights, run_starts, axis=1)
    mask = total_weight == 0
    total_weight[mask] = np.nan
    weighted_flux = weights * np.where(is_valid, samples.flux, 0)
    flux = np.add.reduceat(weighted_flux, run_starts, axis=1) / total_weight

    error = total_weight**-0.5
    if not (sigma > 0).all():
        is_error_unknown = np.add.reduceat(sigma, run_starts, axis=1) == 0
        error[is_error_unknown & ~mask] = 0
    return _Samples(flux, error, mask)


def _gather_columns(
    arrays: Sequence[Array], indices: Array, dtype: DTypeLike | None = None
) -> Array:
    """Return `np.hstack(arrays)[:, indices]` as `dtype`, without building the stacked array.

    The default `dtype` is the smallest native float type that holds all `arrays`.
    """
    if dtype is None:
        dtype = np.result_type(np.float32, *arrays)
    array_starts = np.cumsum([0, *(array.shape[1] for array in arrays)])
    array_indices = np.searchsorted(array_starts, indices, "right") - 1
    local_indices = indices - array_starts[array_indices]
    is_run_break = (np.diff(indices) != 1) | (np.diff(array_indices) != 0)
    run_starts = np.flatnonzero(np.append(True, is_run_break))

    result = np.empty((len(arrays[0]), len(indices)), dtype)
    if len(run_starts) > _MAX_COPIED_RUNS:
        for array_index, array in enumerate(arrays):
            is_from_array = array_indices == array_index
            result[:, is_from_array] = array[:, local_indices[is_from_array]]
    else:
        for start, stop in pairwise([*run_starts, len(indices)]):
            array = arrays[array_indices[start]]
            local_start = local_indices[start]
            result[:, start:stop] = array[:, local_start : local_start + stop - start]
    return result
