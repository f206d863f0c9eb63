"""Bin long DISPIs, so that the cost of a forecast hardly depends on the number of pixels."""

import numpy as np

from ..._utils.validation import Array
from ...spectra.container import Spectra
from ...spectra.grid import Grid
from ..instrument.design import Instrument
from ..instrument.extraction import build_extraction
from ..instrument.optics import build_optics
from ..observations import Observations
from ..simulate.outputs import DISPI_TOLERANCE, OutputSpec
from ..simulate.renderer import render_electrons

_MAX_UNBINNED_PIXELS = 100
_TEMPLATE_V_MAG = 12  # arbitrary, since the likelihood fits the scale of each template


class Binning:
    """Sum the pixels that lie within one sample of a library's `grid`.

    No information is lost, since spectra from that library have no finer structure.
    """

    def __init__(self, instrument: Instrument, extraction: str, grid: Grid) -> None:
        self._bin_starts = _find_bin_starts(instrument, grid)
        pixel_response = build_extraction(instrument, extraction).compute_response(power=1)
        bin_response = self._sum_bins(pixel_response)
        self._outputs = OutputSpec(build_optics(instrument), [bin_response], DISPI_TOLERANCE)

    def bin_observations(self, observations: Observations) -> tuple[Array, Array]:
        """Return the counts in the bins and any bands, and their weights, as (n_stars, n_values).

        A weight is the inverse variance, or 0 for a bin that has a saturated pixel.
        """
        counts = self._sum_bins(observations.dispi)
        variances = self._sum_bins(observations.variance)
        if observations.uv is not None and observations.uv_variance is not None:
            counts = np.hstack([counts, observations.uv])
            variances = np.hstack([variances, observations.uv_variance])
        weights = 1 / np.maximum(variances, 1)
        return np.nan_to_num(counts), np.nan_to_num(weights)

    def render_templates(self, spectra: Spectra, ebv: Array, band: str) -> Array:
        """Return the noiseless counts in the bins and any bands, at an arbitrary brightness."""
        result = render_electrons(
            self._outputs, spectra, v_mag=_TEMPLATE_V_MAG, ebv=ebv, frames=1, threads=1, band=band
        )
        return np.hstack(result.arrays)

    def _sum_bins(self, values: Array) -> Array:
        return np.add.reduceat(values, self._bin_starts, axis=1)


def _find_bin_starts(instrument: Instrument, grid: Grid) -> Array:
    """Return the first DISPI pixel of each bin. Bins start at the images of the `grid` edges."""
    if instrument.pixel_count <= _MAX_UNBINNED_PIXELS:
        return np.arange(instrument.pixel_count)
    optics = build_optics(instrument)
    edges_nm = grid.upper[(grid.upper > optics.nm[0]) & (grid.upper < optics.nm[-1])]
    edge_columns = [optics.compute_position(order, edges_nm) for order in instrument.orders]
    start_columns = np.ceil(np.append(edge_columns, 0)).astype(int)
    start_pixels = start_columns - instrument.pixels.start
    return np.unique(start_pixels.clip(0, instrument.pixel_count - 1))
