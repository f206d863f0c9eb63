"""Remove cosmic rays from spectra, and rebin them at any wavelengths."""

from functools import lru_cache
from typing import NamedTuple

import astropy.units as u
import numpy as np

from .._core.sim.align import clean_spectra, rebin_spectra
from .._utils.validation import Array
from ..spectra.container import Spectra
from ..spectra.grid import Grid
from ..spectra.units import compute_shape_factor, get_flux_kind
from .spectrograph_config import MAX_WAVELENGTH_NM, MIN_WAVELENGTH_NM

_RANGE_MARGIN_NM = 0.5
_TABLE_STEP_NM = 0.05


class _SampleLayout(NamedTuple):
    """The samples of a grid within the supported range, in the form that the kernels take."""

    columns: Array  # the indices of the samples, by ascending wavelength
    gain: Array  # for each of `columns`, the factor that gives F_λ on an arbitrary scale
    start_nm: float
    # Entry i is the fractional number of samples below start_nm + i * _TABLE_STEP_NM.
    cumulative_counts: Array


class CleanedSpectra:
    """The `rows` of `spectra` without cosmic rays. Calibrated flux is converted to F_λ."""

    def __init__(self, spectra: Spectra, rows: slice | Array) -> None:
        flux, unit, mask = spectra.get_arrays()
        self._layout = _build_layout(spectra.grid, unit)
        row_mask = None if mask is None else mask[rows]
        self._flux = clean_spectra(flux[rows], row_mask, self._layout.columns, self._layout.gain)

    def rebin(
        self,
        lower: Array,
        upper: Array,
        shifts: Array | None = None,
        stretch_weights: Array | None = None,
    ) -> Array:
        """Return the (rows, bins) mean flux from `lower` to `upper` in nm, with NaN in gaps.

        `shifts` has each row's offset and stretch in nm. They move a bin by the offset, plus the
        stretch times the bin's entry in `stretch_weights`. By default no bin moves.
        """
        if shifts is None:
            shifts = np.zeros((len(self._flux), 2))
        if stretch_weights is None:
            stretch_weights = np.zeros(len(lower))
        # The kernel measures wavelengths in steps of the table.
        return rebin_spectra(
            self._flux,
            self._layout.cumulative_counts,
            (lower - self._layout.start_nm) / _TABLE_STEP_NM,
            (upper - self._layout.start_nm) / _TABLE_STEP_NM,
            shifts / _TABLE_STEP_NM,
            stretch_weights,
        )


@lru_cache(maxsize=16)
def _build_layout(grid: Grid, unit: u.UnitBase) -> _SampleLayout:
    """Return the layout of the samples of `grid`, whose flux is in `unit`."""
    bins = np.flatnonzero(
        (grid.centre >= MIN_WAVELENGTH_NM - _RANGE_MARGIN_NM)
        & (grid.centre <= MAX_WAVELENGTH_NM + _RANGE_MARGIN_NM)
    )
    # A bin has several samples where a wavelength is repeated.
    samples_before_bin = np.append(0, np.cumsum(np.bincount(grid.bin_index)))
    bin_starts = samples_before_bin[bins]
    bin_stops = samples_before_bin[bins + 1]
    columns = grid.order[bin_starts[0] : bin_stops[-1]].astype(np.int64)

    if get_flux_kind(unit) == "calibrated flux":
        gain = compute_shape_factor(unit, grid.nm[columns])
    else:
        gain = np.ones(len(columns))

    edges_nm = np.column_stack([grid.lower[bins], grid.upper[bins]]).ravel()
    counts_at_edges = np.column_stack([bin_starts, bin_stops]).ravel() - bin_starts[0]
    table_nm = np.arange(edges_nm[0], edges_nm[-1] + _TABLE_STEP_NM, _TABLE_STEP_NM)
    return _SampleLayout(
        columns=columns,
        gain=gain / gain[0],
        start_nm=edges_nm[0],
        cumulative_counts=np.interp(table_nm, edges_nm, counts_at_edges),
    )
