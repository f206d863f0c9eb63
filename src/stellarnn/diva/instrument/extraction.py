"""The weights that combine the rows of a frame into a one-dimensional spectrum.

Willemsen et al. 2003 call that spectrum the DISPI, for "dispersed intensity".
"""

from functools import cached_property, lru_cache

import numpy as np

from ..._utils.validation import Array
from ...spectra.planck import compute_black_body
from .design import Instrument
from .optics import build_optics

EXTRACTION_METHODS = ("profile", "sum")
BACKGROUND_METHODS = ("known", "estimated")
REFERENCE_TEFF = 6000  # in K, of the black body whose profile is fitted
_MIN_LIGHT_FRACTION_IN_WINDOW = 1e-2


class Extraction:
    """A weighted sum over the central rows of each column in the window.

    Parameters
    ----------
    instrument : Instrument
    method : {"profile", "sum"}
        "sum" has weights of 1. "profile" is a least-squares fit of the profile of a black body at
        `REFERENCE_TEFF`, scaled so that it equals the sum for that star. Because the profile is
        fixed, the result is linear in the spectrum.
    trace_offset : float
        The distance of the spectrum from the central row, in rows.

    Attributes
    ----------
    rows : slice
        The detector rows that are combined.
    weights : ndarray, shape (n_pixels, n_rows)
    saturation_level : ndarray of shape (n_pixels,), or None
        For each column, the DISPI of one frame at which its brightest pixel saturates. None if the
        instrument has no ``full_well``.
    """

    def __init__(self, instrument: Instrument, method: str, trace_offset: float = 0) -> None:
        central_rows = instrument.get_central_rows(instrument.extraction_rows)
        row_shift = round(trace_offset)
        self.rows = slice(central_rows.start + row_shift, central_rows.stop + row_shift)

        optics = build_optics(instrument)
        self._column_response = optics.compute_column_response(instrument.pixels)
        self._row_fractions = optics.compute_row_fractions(self.rows, trace_offset)
        min_response = _MIN_LIGHT_FRACTION_IN_WINDOW * optics.total_response.sum()
        if not self._column_response.sum() > min_response:
            raise ValueError(
                f"almost no light falls into window {list(instrument.window)}: "
                "check origin, dispersion and orders"
            )

        profile = self._compute_profile(compute_black_body(optics.nm, REFERENCE_TEFF))
        if method == "profile":
            self.weights = profile / (profile**2).sum(axis=1, keepdims=True)
        else:
            self.weights = np.ones((instrument.pixel_count, instrument.extraction_rows))

        self.saturation_level: Array | None = None
        if instrument.full_well is not None:
            max_star_electrons = max(instrument.full_well.value - instrument.background, 0)
            self.saturation_level = max_star_electrons / profile.max(axis=1)

    @cached_property
    def effective_rows(self) -> Array:
        """The background variance of each DISPI pixel, in units of that of a detector pixel."""
        return (self.weights**2).sum(axis=1)

    @cached_property
    def weight_sums(self) -> Array:
        """The factor by which an error of the background level enters each DISPI pixel."""
        return self.weights.sum(axis=1)

    def compute_response(self, power: int) -> Array:
        """Return the response of the DISPI to each wavelength cell, as (n_cells, n_pixels).

        The weights are raised to `power`: 1 gives the mean, and 2 gives the photon variance.
        """
        return self._column_response * (self._row_fractions @ (self.weights**power).T)

    def _compute_profile(self, flux: Array) -> Array:
        """Return the (n_pixels, n_rows) image of `flux`, normalised to a sum of 1 per column."""
        image = np.einsum(
            "c,cx,cy->xy", flux, self._column_response, self._row_fractions, optimize=True
        )
        image /= image.sum(axis=1, keepdims=True)
        return image


@lru_cache(maxsize=128)
def build_extraction(instrument: Instrument, method: str, trace_offset: float = 0) -> Extraction:
    """Return the cached `Extraction` for these arguments."""
    return Extraction(instrument, method, trace_offset)
