"""Group spectra by the spectrograph configuration that recorded them.

Spectra are grouped by wavelength range, then by pixel width, and then by resolution.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from .._utils.validation import Array
from ..spectra.container import Spectra
from .cleaning import CleanedSpectra
from .coverage import find_common_gaps, find_usable_ranges, get_pixel_width
from .resolution import estimate_fwhms
from .spectrograph_config import (
    MIN_RESOLVING_POWER,
    Resolution,
    SpectrographConfig,
    get_reference_wavelength,
    make_resolution_error,
    parse_fwhm,
    round_fwhm,
    round_range,
)

# A spectrum joins a group if it is within both of these limits.
_MAX_MISSING_FRACTION = 0.08  # of the group's range, which the spectrum lacks
_MAX_UNUSED_FRACTION = 0.2  # of the spectrum's range, which lies outside the group's
_RANGE_KEY_BASE = 1000  # packs (stop, start) into one number; exceeds every wavelength in nm

# The gaps and the resolution are measured on a sample of the spectra.
_MAX_SAMPLE_SIZE_PER_BATCH = 48
_TOTAL_SAMPLE_SIZE = 192

_MIN_PIXELS_PER_FWHM = 1.6
# An estimated resolution is inexact, so only a value well below the limit is an error.
_MIN_ESTIMATED_RESOLVING_POWER = 0.68 * MIN_RESOLVING_POWER


class RowGroup(NamedTuple):
    """Some rows of one of the input batches."""

    batch_index: int
    rows: Array
    fwhm: float = 0  # in nm, before rounding; 0 until it is known


def group_by_config(
    batches: Sequence[Spectra], resolution: Resolution | None, calibration_error: float | None
) -> dict[SpectrographConfig, list[RowGroup]]:
    """Assign every row of `batches` to a configuration.

    If `resolution` is None, it is estimated from the lines. `calibration_error` must be rounded
    already. A spectrum with too little usable flux joins a group of the others, whose model then
    flags it as unusable.
    """
    groups_by_config = defaultdict(list)
    ranges = [find_usable_ranges(batch, calibration_error) for batch in batches]
    for start, stop, range_groups in _group_by_range(ranges):
        for pixel_width, row_groups in _group_by_pixel_width(batches, range_groups, start, stop):
            samples = _sample_spectra(batches, row_groups)
            gaps = find_common_gaps(samples, start, stop)
            base_config = SpectrographConfig(
                start, stop, fwhm=0, gaps=gaps, calibration_error=calibration_error
            )
            fwhms = _determine_fwhms(samples, base_config, pixel_width, resolution)
            for row_group, fwhm in zip(row_groups, fwhms, strict=True):
                config = build_config(base_config, fwhm, pixel_width)
                groups_by_config[config].append(row_group._replace(fwhm=fwhm))
    return groups_by_config


def build_config(
    base_config: SpectrographConfig, fwhm: float, pixel_width: float
) -> SpectrographConfig:
    """Return `base_config` with the rounded `fwhm`, of at least 1.6 times `pixel_width`."""
    return replace(base_config, fwhm=round_fwhm(max(fwhm, _MIN_PIXELS_PER_FWHM * pixel_width)))


def _group_by_range(ranges: list[Array]) -> Iterator[tuple[float, float, list[RowGroup]]]:
    """Yield (start, stop, row groups) for the (rows, 2) `ranges` in nm of each batch.

    Each round takes the most frequent rounded range, with every remaining spectrum that is close
    to it. A tie goes to the range with the largest `stop`.
    """
    batch_sizes = [len(batch_ranges) for batch_ranges in ranges]
    batch_indices = np.repeat(np.arange(len(ranges)), batch_sizes)
    row_indices = np.concatenate([np.arange(size) for size in batch_sizes])
    starts, stops = np.vstack(ranges).T
    rounded_starts, rounded_stops = round_range(starts, stops)
    range_keys = _RANGE_KEY_BASE * rounded_stops + rounded_starts

    is_remaining = np.ones(len(starts), bool)
    while is_remaining.any():
        keys, counts = np.unique_counts(range_keys[is_remaining])
        best_key = keys[counts == counts.max()].max()
        stop, start = divmod(float(best_key), _RANGE_KEY_BASE)
        overlap = np.minimum(stops, stop) - np.maximum(starts, start)
        covers_range = overlap >= (1 - _MAX_MISSING_FRACTION) * (stop - start)
        fits_in_range = overlap >= (1 - _MAX_UNUSED_FRACTION) * (stops - starts)
        is_member = is_remaining & ((range_keys == best_key) | (covers_range & fits_in_range))
        yield start, stop, _split_by_batch(batch_indices[is_member], row_indices[is_member])
        is_remaining &= ~is_member


def _split_by_batch(batch_indices: Array, row_indices: Array) -> list[RowGroup]:
    """Return a group of `row_indices` for each distinct value of the sorted `batch_indices`."""
    unique_indices, offsets = np.unique(batch_indices, return_index=True)
    rows_by_batch = np.split(row_indices, offsets[1:])
    return [
        RowGroup(batch_index, rows)
        for batch_index, rows in zip(unique_indices.tolist(), rows_by_batch, strict=True)
    ]


def _group_by_pixel_width(
    batches: Sequence[Spectra], row_groups: list[RowGroup], start: float, stop: float
) -> Iterator[tuple[float, list[RowGroup]]]:
    """Yield (median pixel width in nm, row groups) for each factor of 2 in the pixel width."""
    widths = np.array(
        [get_pixel_width(batches[group.batch_index].grid, start, stop) for group in row_groups]
    )
    octaves = np.log2(widths / np.median(widths)).round()
    for octave in dict.fromkeys(octaves):  # in order of first appearance
        indices = np.flatnonzero(octaves == octave)
        yield float(np.median(widths[indices])), [row_groups[index] for index in indices]


def _sample_spectra(batches: Sequence[Spectra], row_groups: list[RowGroup]) -> list[CleanedSpectra]:
    """Return a few evenly spaced rows of each of `row_groups`, and at least one."""
    sample_size = min(max(_TOTAL_SAMPLE_SIZE // len(row_groups), 1), _MAX_SAMPLE_SIZE_PER_BATCH)
    samples = []
    for group in row_groups:
        stride = math.ceil(len(group.rows) / sample_size)
        samples.append(CleanedSpectra(batches[group.batch_index], group.rows[::stride]))
    return samples


def _determine_fwhms(
    samples: list[CleanedSpectra],
    base_config: SpectrographConfig,
    pixel_width: float,
    resolution: Resolution | None,
) -> list[float]:
    """Return the FWHM in nm of each of `samples`, from `resolution` or else from its lines."""
    if resolution is not None:
        return [parse_fwhm(resolution, base_config.start, base_config.stop)] * len(samples)
    fwhms = estimate_fwhms(samples, base_config, pixel_width)
    resolving_power = get_reference_wavelength(base_config.start, base_config.stop) / fwhms.min()
    if resolving_power < _MIN_ESTIMATED_RESOLVING_POWER:
        raise make_resolution_error(f"the lines show R = {resolving_power:.0f}")
    return fwhms.tolist()
