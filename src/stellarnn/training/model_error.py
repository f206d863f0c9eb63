"""Making a training set of model atmospheres resemble real stars."""

import numpy as np
from numpy.random import Generator

from .._utils.validation import Array
from ..model.inputs import InputArrays
from ..spectra.container import Spectra
from ..spectra.reddening import compute_dust_transmission, compute_extinction_per_ebv
from ..spectra.units import compute_f_lambda_factor, get_flux_kind
from ..synthetic.model_error import SHARED_SHAPE_COUNT, ErrorShapes
from .augmentation import multiply_by_exp

_MEAN_NEARBY_EBV = 0.04  # of bright stars
_LINE_ERROR_AT_500_NM = 0.007  # the relative error of a sample from wrong lines, in a typical star
_MAX_GRID_NODES = 40  # the distinct values of log g or [M/H] in a grid
_MAX_GRID_CELLS_PER_MODEL = 4
# In erg/s/cm²/nm. The Sun has 200 at the Earth, and any star's surface far more near its peak.
_MIN_SURFACE_FLUX = 1e4
_INSPECTED_ROW_COUNT = 100


def are_model_atmospheres(spectra: Spectra, parameters: Array) -> bool:
    """Return whether `spectra` are models: without errors, and on a grid or of surface flux.

    `parameters` holds Teff, log g and [M/H], in the shape (stars, 3).
    """
    flux, unit, _ = spectra.get_arrays()
    if spectra.error is not None or get_flux_kind(unit) != "calibrated flux":
        return False
    if not np.isfinite(parameters).all():
        return False
    teff_count, logg_count, mh_count = (len(np.unique(column)) for column in parameters.T)
    has_few_nodes = max(logg_count, mh_count) <= _MAX_GRID_NODES
    fills_grid = teff_count * logg_count * mh_count < _MAX_GRID_CELLS_PER_MODEL * len(parameters)
    if has_few_nodes and fills_grid:
        return True
    f_lambda = flux[:_INSPECTED_ROW_COUNT] * compute_f_lambda_factor(unit, spectra.grid.nm)
    return bool(np.nanmax(f_lambda) > _MIN_SURFACE_FLUX)


class ModelErrorAugmentation:
    """An augmentation that adds the differences between real stars and their model atmospheres.

    Parameters
    ----------
    wavelength_nm : ndarray of shape (samples,)
        The wavelengths of the rows.
    parameters : ndarray of shape (rows, 3)
        The Teff, log g and [M/H] of each row.
    adds_dust : bool
        Whether to add the slight reddening of nearby stars, too.
    """

    def __init__(self, wavelength_nm: Array, parameters: Array, adds_dust: bool) -> None:
        self._wavelength_nm = wavelength_nm
        self._parameters = parameters
        self._adds_dust = adds_dust
        self._error_shapes = ErrorShapes(wavelength_nm)

    def __call__(self, rows: InputArrays, rng: Generator) -> InputArrays:
        """Return `rows` with a fresh draw of the differences, at a level of 1."""
        row_count = len(self._parameters)
        mean_ebv = _MEAN_NEARBY_EBV if self._adds_dust else 0
        ebv = mean_ebv * rng.standard_exponential(row_count)
        log_factor = self._draw_smooth_differences(ebv, rng)
        extinction_per_ebv = compute_extinction_per_ebv(self._wavelength_nm)
        log_factor += np.log(compute_dust_transmission(ebv[:, None], extinction_per_ebv))

        # Errors in the line lists grow towards the blue, where the lines are densest.
        blue_factor = (500 / self._wavelength_nm).clip(0.5, 3) ** 2
        line_error = _LINE_ERROR_AT_500_NM * rng.lognormal(0, 0.7, (row_count, 1)) * blue_factor
        line_noise = line_error * rng.standard_normal(log_factor.shape)
        return multiply_by_exp(rows, log_factor + line_noise)

    def _draw_smooth_differences(self, ebv: Array, rng: Generator) -> Array:
        """Return a random sum of the error shapes for each row, in ln flux: (rows, samples)."""
        teff, logg, mh = self._parameters.T
        stars = np.column_stack([np.log10(teff), logg, mh, ebv])
        shape_indices, weights = self._error_shapes.draw(stars, rng)
        # The first shapes are the same for all rows, so one matrix product sums them.
        differences = weights[:, :SHARED_SHAPE_COUNT] @ self._error_shapes.shared_shapes
        for term in range(SHARED_SHAPE_COUNT, shape_indices.shape[1]):
            node_shapes = self._error_shapes.interpolate_node_shapes(shape_indices[:, term])
            differences += weights[:, term, None] * node_shapes
        return differences
