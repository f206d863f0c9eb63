"""Planning how to convert spectra to the wavelengths and the flux unit of a model."""

from typing import NamedTuple

import astropy.units as u
import numpy as np
from scipy import sparse

from .._core.infer.estimate import MAX_MISSING_FRACTION
from .._utils.validation import Array
from ..spectra.grid import Grid, format_range
from ..spectra.resampling import (
    MIN_COVERAGE,
    ResamplingOperator,
    build_bin_weights,
    build_smoothing_weights,
)
from ..spectra.units import compute_shape_factor, get_density_power

_SAME_WAVELENGTH_TOLERANCE = 0.05  # as a fraction of the step of the model's grid
_MAX_BIN_WIDTH_RATIO = 4  # of the bins of the spectra to those of the model


class WavelengthCoverageError(ValueError):
    """The spectra cover too little of a model's wavelength range."""


class InputConversion(NamedTuple):
    """The operations that convert spectra for a model, in order. None skips an operation.

    Attributes
    ----------
    resampling : ResamplingOperator or None
        Resamples the spectra to the whole grid of the model.
    column_indices : ndarray of shape (samples,) or None
        Selects the samples that the model uses.
    unit_factor : ndarray of shape (samples,) or None
        Converts the flux to a multiple of the model's unit.
    """

    resampling: ResamplingOperator | None
    column_indices: Array | None
    unit_factor: Array | None

    @property
    def is_identity(self) -> bool:
        """Whether the spectra are already in the model's form."""
        return self.resampling is None and self.column_indices is None and self.unit_factor is None


def plan_conversion(
    grid: Grid,
    unit: u.UnitBase,
    *,
    model_grid: Grid,
    model_unit: u.UnitBase,
    used_indices: Array,
    fwhm_nm: Array | None,
) -> InputConversion:
    """Return the conversion of spectra on `grid` and in `unit` to the form of a model.

    The model uses the samples `used_indices` of `model_grid`. If `fwhm_nm` is given, spectra on
    another grid are smoothed to that resolution; otherwise they are averaged over the model's bins.

    Raises WavelengthCoverageError if too many of the used samples would be missing.
    """
    matching_columns = _find_matching_columns(grid, model_grid)
    if matching_columns is not None and (matching_columns[used_indices] >= 0).all():
        resampling = None
        column_indices = matching_columns[used_indices]
        column_count = len(grid.nm)
    else:
        resampling = _build_resampling(
            grid, unit, model_grid, used_indices, fwhm_nm, matching_columns
        )
        column_indices = used_indices
        column_count = len(model_grid.nm)
    selects_all_columns = np.array_equal(column_indices, np.arange(column_count))

    unit_factor = compute_unit_ratio(unit, model_unit, model_grid.nm[used_indices])
    unit_factor /= unit_factor[0]  # the model normalises the level, so only the shape matters
    is_same_unit = np.allclose(unit_factor, 1, rtol=1e-12, atol=0)
    return InputConversion(
        resampling=resampling,
        column_indices=None if selects_all_columns else column_indices,
        unit_factor=None if is_same_unit else unit_factor,
    )


def compute_unit_ratio(from_unit: u.UnitBase, to_unit: u.UnitBase, wavelength_nm: Array) -> Array:
    """Return the factor at each of `wavelength_nm` that converts flux between the two units."""
    from_factor = compute_shape_factor(from_unit, wavelength_nm)
    return from_factor / compute_shape_factor(to_unit, wavelength_nm)


def _find_matching_columns(grid: Grid, model_grid: Grid) -> Array | None:
    """Return, for each sample of `model_grid`, the index of the same wavelength in `grid`, or -1.

    Returns None unless `grid` is a subset of `model_grid`, in any order and up to rounding.
    """
    sorted_nm = grid.nm[grid.order]
    nearest_samples = model_grid.order
    if len(grid.nm) != len(model_grid.nm):
        sorted_model_nm = model_grid.nm[model_grid.order]
        midpoints = (sorted_model_nm[1:] + sorted_model_nm[:-1]) / 2
        nearest_samples = model_grid.order[np.searchsorted(midpoints, sorted_nm)]

    median_step = np.median(np.diff(model_grid.centre))
    steps = np.maximum(_get_bin_widths(model_grid), median_step)
    distances = np.abs(sorted_nm - model_grid.nm[nearest_samples])
    is_match = distances <= _SAME_WAVELENGTH_TOLERANCE * steps[nearest_samples]
    has_duplicates = len(np.unique(nearest_samples)) < len(nearest_samples)
    if not is_match.all() or has_duplicates:
        return None
    column_indices = np.full(len(model_grid.nm), -1)
    column_indices[nearest_samples] = grid.order
    return column_indices


def _build_resampling(
    grid: Grid,
    unit: u.UnitBase,
    model_grid: Grid,
    used_indices: Array,
    fwhm_nm: Array | None,
    matching_columns: Array | None,
) -> ResamplingOperator:
    """Return the operator from `grid` to `model_grid`, or raise WavelengthCoverageError.

    `matching_columns` is from `_find_matching_columns`, and the rest are as in `plan_conversion`.
    """
    if fwhm_nm is None:
        matrix, coverage = build_bin_weights(grid, model_grid, get_density_power(unit))
        model_bin_widths = _get_bin_widths(model_grid)
    else:
        matrix, coverage = build_smoothing_weights(grid, model_grid.nm, fwhm_nm)
        model_bin_widths = fwhm_nm / 2
        if matching_columns is not None:
            # A subset of the model's samples already has the model's resolution, so copy them.
            coverage = (matching_columns >= 0).astype(float)
            row_starts = np.arange(len(model_grid.nm) + 1)
            matrix = sparse.csr_array(
                (coverage, matching_columns.clip(0), row_starts), matrix.shape
            )

    # A sample counts as missing where the bins of the spectra are too wide to determine it.
    enclosing_bins = np.searchsorted(grid.upper, model_grid.nm).clip(0, len(grid.upper) - 1)
    bin_widths = (grid.upper - grid.lower)[enclosing_bins]
    reference_widths = np.maximum(model_bin_widths, np.median(model_bin_widths))
    is_too_coarse = bin_widths > _MAX_BIN_WIDTH_RATIO * reference_widths
    coverage = np.where(is_too_coarse, 0, coverage)

    if np.mean(coverage[used_indices] < MIN_COVERAGE) > MAX_MISSING_FRACTION:
        if (is_too_coarse & (matrix.sum(axis=1) > 0)).any():
            hint = ", and are sampled too coarsely"
        else:
            hint = "; arms in files without an object name need --join, or read(join=True)"
        raise WavelengthCoverageError(
            f"the model needs {format_range(model_grid.centre[0], model_grid.centre[-1])}, "
            f"but the spectra cover {grid.format_coverage()}{hint}"
        )
    return ResamplingOperator(sparse.csr_array(matrix), coverage)


def _get_bin_widths(grid: Grid) -> Array:
    """Return the width in nm of the bin of each sample of `grid`."""
    return (grid.upper - grid.lower)[grid.bin_index]
