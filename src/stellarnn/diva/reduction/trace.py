"""Locate the trace of a spectrum across the dispersion.

The width of the profile depends on wavelength, so a fit at the wrong row would bias the colour.
"""

from functools import lru_cache
from typing import NamedTuple

import numpy as np

from ..._utils.validation import Array
from ...spectra.planck import compute_black_body
from ..instrument.design import Instrument
from ..instrument.extraction import REFERENCE_TEFF
from ..instrument.optics import build_optics

_OFFSET_STEP_ROWS = 0.25
_MIN_SIGNIFICANCE_SIGMA = 5


class _TraceTemplates(NamedTuple):
    """The expected profile across the dispersion, at each candidate offset.

    Attributes
    ----------
    rows : slice
        The detector rows that are searched.
    offsets : ndarray, shape (n_offsets,)
        Distances from the central row, in rows. The middle one is 0.
    profiles : ndarray, shape (n_offsets, n_rows)
        Each has a mean of 0 and a norm of 1.
    """

    rows: slice
    offsets: Array
    profiles: Array


def find_trace_offsets(images: Array, read_variance: float, instrument: Instrument) -> Array:
    """Return the distance of each image's trace from the central row, in rows.

    The result is 0 unless another offset fits significantly better. `images` has shape
    (n_stars, columns, rows), and `read_variance` is that of one of its pixels.
    """
    templates = _build_templates(instrument)
    strips = images[:, instrument.pixels, templates.rows]
    column_count = instrument.pixel_count
    row_read_variance = column_count * read_variance

    with np.errstate(invalid="ignore"):
        row_sums = strips.sum(axis=1, dtype=np.float64)
        offsets = _match_templates(row_sums, row_read_variance, templates)

    # A cosmic ray or a bad pixel can corrupt a sum. The median is robust but slower, so it is used
    # only to confirm the images that are off centre or not finite.
    is_suspect = (offsets != 0) | ~np.isfinite(row_sums).all(axis=1)
    suspect_strips = np.ma.masked_invalid(strips[is_suspect].astype(float))
    robust_row_sums = column_count * np.ma.median(suspect_strips, axis=1).filled(np.nan)
    offsets[is_suspect] = _match_templates(robust_row_sums, row_read_variance, templates)
    return offsets


def _match_templates(row_sums: Array, read_variance: float, templates: _TraceTemplates) -> Array:
    """Return the offset whose profile correlates best with each of `row_sums` (n_stars, n_rows).

    The result is 0 where the improvement over the central profile is not significant.
    `read_variance` is that of one sum.
    """
    best_indices = np.einsum("ny,py->np", row_sums, templates.profiles).argmax(axis=1)
    central_profile = templates.profiles[len(templates.offsets) // 2]
    profile_difference = templates.profiles[best_indices] - central_profile

    improvement = (profile_difference * row_sums).sum(axis=1)
    variance = row_sums.clip(0) + read_variance
    improvement_error = np.sqrt((profile_difference**2 * variance).sum(axis=1))
    is_significant = improvement > _MIN_SIGNIFICANCE_SIGMA * improvement_error
    return np.where(is_significant, templates.offsets[best_indices], 0)


@lru_cache(maxsize=8)
def _build_templates(instrument: Instrument) -> _TraceTemplates:
    """Return the profiles of the reference star, up to ``extraction_rows`` rows off centre."""
    central_rows = instrument.get_central_rows(instrument.extraction_rows)
    rows_to_edge = min(central_rows.start, instrument.rows - central_rows.stop)
    max_offset = min(instrument.extraction_rows, rows_to_edge)
    rows = slice(central_rows.start - max_offset, central_rows.stop + max_offset)
    offsets = np.arange(-max_offset, max_offset + _OFFSET_STEP_ROWS, _OFFSET_STEP_ROWS)

    optics = build_optics(instrument)
    window_response = optics.compute_column_response(instrument.pixels).sum(axis=1)
    cell_counts = compute_black_body(optics.nm, REFERENCE_TEFF) * window_response
    profiles = np.array(
        [
            np.einsum("c,cy->y", cell_counts, optics.compute_row_fractions(rows, offset))
            for offset in offsets
        ]
    )
    profiles -= profiles.mean(axis=1, keepdims=True)
    profiles /= np.linalg.norm(profiles, axis=1, keepdims=True).clip(1e-300)
    return _TraceTemplates(rows, offsets, profiles)
