"""Render spectra on any wavelength grid as noiseless electron counts."""

from functools import lru_cache
from typing import NamedTuple

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike
from scipy import sparse

from ..._core.sim.handle import create_instrument_capsule
from ..._core.sim.render import render_spectra
from ..._utils.threads import check_threads, choose_thread_count
from ..._utils.validation import Array
from ...spectra.container import Spectra, check_spectra
from ...spectra.grid import Grid, format_range
from ...spectra.interpolation import MAX_INTERPOLATED_FRACTION, interpolate_masked
from ...spectra.photometry import check_band, compute_band_weights, get_band_range
from ...spectra.reddening import MAX_EBV, compute_extinction_per_ebv
from ...spectra.units import broadcast_per_star, compute_f_lambda_factor
from ..instrument.design import MAX_V_MAG, MIN_V_MAG
from .outputs import OutputSpec
from .tiles import Operator, OperatorBuilder

# The largest fraction of a star's counts that may fall into gaps or long masked runs.
_MAX_GAP_FRACTION = 0.005
# The largest fraction of a photometric band that may be interpolated.
_MAX_INTERPOLATED_BAND_FRACTION = 0.25
# A bin that is wider than this fraction of its wavelength is treated as a gap.
_MAX_RELATIVE_BIN_WIDTH = 0.1
# The cost of reddening one sample, in multiply-adds.
_WORK_PER_SAMPLE = 16


class RenderResult(NamedTuple):
    """The noiseless electrons of some stars.

    Attributes
    ----------
    arrays : list of ndarray, each of shape (n_stars, n_values)
        The output arrays, as `OutputSpec` describes them.
    is_interpolated : ndarray of bool, shape (n_stars,)
        True where masked samples within the instrument's range were interpolated.
    """

    arrays: list[Array]
    is_interpolated: Array


class Renderer:
    """Render spectra of one grid and flux unit, and enforce the rules on their coverage.

    Parameters
    ----------
    outputs : OutputSpec
        The arrays to compute.
    grid : Grid
        The wavelengths of the spectra.
    flux_unit : Unit
        The unit of their flux.
    band : str
        The reference band, in which the stars' magnitudes are given.

    Raises
    ------
    ValueError
        If `grid` lies outside the instrument's range, or does not fully cover each photometric
        band and `band`.
    """

    def __init__(
        self, outputs: OutputSpec, grid: Grid, flux_unit: u.UnitBase, band: str = "V"
    ) -> None:
        self._optics = outputs.optics
        self._grid = grid
        edges = self._optics.edges

        is_coarse_bin = grid.upper - grid.lower > _MAX_RELATIVE_BIN_WIDTH * grid.centre
        is_coarse_bin &= (grid.upper > edges[0]) & (grid.lower < edges[-1])
        self._coarse_ranges = np.column_stack([grid.lower, grid.upper])[is_coarse_bin]
        gap_ranges = np.vstack([grid.find_gaps(edges[0], edges[-1]), self._coarse_ranges])
        self._check_coverage(gap_ranges)
        band_weights = self._compute_reference_weights(band)

        # Only ratios to the reference band matter, so the weights are scaled to near 1, where
        # float32 neither overflows nor underflows.
        f_lambda_factor = compute_f_lambda_factor(flux_unit, grid.nm)
        f_lambda_factor /= band_weights @ f_lambda_factor
        to_f_lambda = sparse.diags_array(f_lambda_factor)

        # These (n_cells, n_samples) matrices convert flux samples to the energy in each cell.
        gap_energy = grid.build_gap_overlap_matrix(edges[:-1], edges[1:]) @ to_f_lambda
        cell_energy = self._build_cell_integrals() @ to_f_lambda + gap_energy

        # The contribution of each flux sample to the reference band, to each photometric band, to
        # the counts on the whole detector, and to the counts that are attributed to gaps.
        self._reference_weights = band_weights * f_lambda_factor
        self._band_weights = (cell_energy.T @ self._optics.band_response).T
        self._count_weights = self._optics.detector_response @ cell_energy
        self._gap_count_weights: Array | None = None
        if len(gap_ranges) > 0:
            self._gap_count_weights = np.where(
                is_coarse_bin[grid.bin_index],
                self._count_weights,
                self._optics.detector_response @ gap_energy,
            )

        self.operator = self._build_operator(outputs, cell_energy)

    def render(
        self, spectra: Spectra, ebv: Array, brightness: Array, threads: int | None
    ) -> RenderResult:
        """Redden `spectra` by `ebv`, scale them to `brightness`, and compute the output arrays.

        `ebv` and `brightness` are float32, with shape (n_stars,). `brightness` is the flux in the
        reference band relative to magnitude 0, times the number of frames. Masked samples are
        interpolated. A star with too many of them is NaN.
        """
        flux, _, mask = spectra.get_arrays()
        arrays = self._run_kernel(flux, ebv, brightness, threads)
        is_interpolated = np.zeros(len(flux), bool)

        # Rows with masked samples are rare, so they are rendered a second time after interpolation.
        if mask is not None:
            for rows, filled_flux, is_filled, is_long_run in interpolate_masked(
                self._grid, flux, mask
            ):
                is_valid = self._is_interpolation_valid(filled_flux, is_filled, is_long_run)
                filled_arrays = self._run_kernel(filled_flux, ebv[rows], brightness[rows], threads)
                for array, filled_array in zip(arrays, filled_arrays, strict=True):
                    array[rows] = np.where(is_valid[:, None], filled_array, np.nan)
                is_interpolated[rows] = is_filled @ self._count_weights > 0

        if self._gap_count_weights is not None:
            gap_counts, total_counts = arrays.pop().T
            self._check_gap_counts(gap_counts, total_counts)
        return RenderResult(arrays, is_interpolated)

    def create_capsule(self, band_count: int, background: float, read_noise: float) -> object:
        """Return a C API capsule. `background` and `read_noise` are electrons per output pixel."""
        limits = (MIN_V_MAG, MAX_V_MAG, MAX_EBV, _MAX_GAP_FRACTION)
        return create_instrument_capsule(self.operator, band_count, background, read_noise, limits)

    def _compute_reference_weights(self, band: str) -> Array:
        """Return the (n_samples,) weights of the reference `band`, which the grid must cover."""
        try:
            return compute_band_weights(band, self._grid)
        except ValueError:
            band_range = format_range(*get_band_range(band))
            raise self._make_coverage_error(f"the {band} band, {band_range}, is cut") from None

    def _build_cell_integrals(self) -> sparse.csr_array:
        """Return the (n_cells, n_samples) matrix that integrates F_λ over each wavelength cell.

        Bins that are wider than a pixel would appear as steps in the DISPI, so there the flux is
        interpolated between the bins.
        """
        edges = self._optics.edges
        cell_nm = self._optics.nm
        overlap = self._grid.build_overlap_matrix(edges[:-1], edges[1:])
        is_in_wide_bin = self._grid.get_bin_width(cell_nm) > self._optics.nm_per_pixel

        interpolation = self._grid.build_interpolation_matrix(cell_nm)
        interpolated_width = np.where(is_in_wide_bin, overlap.sum(axis=1), 0.0)
        interpolated = sparse.diags_array(interpolated_width) @ interpolation
        piecewise_constant = sparse.diags_array(np.where(is_in_wide_bin, 0.0, 1.0)) @ overlap
        return sparse.csr_array(piecewise_constant + interpolated)

    def _build_operator(self, outputs: OutputSpec, cell_energy: sparse.csr_array) -> Operator:
        """Return the kernel's operator for `outputs`.

        If the grid has gaps, it has one more output array: the counts in gaps, and in total.
        """
        sorted_samples = self._grid.order
        is_used = (cell_energy.sum(axis=0) > 0) | (self._reference_weights > 0)
        used_samples = sorted_samples[is_used[sorted_samples]]
        cell_energy = cell_energy[:, used_samples]
        builder = OperatorBuilder(len(sorted_samples), used_samples)
        sample_lines = builder.get_sample_lines(used_samples)

        if len(used_samples) > len(self._optics.nm):
            # The grid is finer than the cells, so binning first is cheaper.
            matrices = [response.T for response in outputs.responses]
            lines = builder.add_matrix(cell_energy, sample_lines)
        else:
            matrices = [(cell_energy.T @ response).T for response in outputs.responses]
            lines = sample_lines
        matrices, lines = builder.compress(matrices, lines, outputs.tolerance)
        if outputs.expansion is not None:
            lines = builder.add_matrix(matrices[0], lines)
            matrices = [outputs.expansion]

        builder.add_reference(self._reference_weights[used_samples], sample_lines)
        for matrix in matrices:
            builder.add_output(matrix, lines)
        if outputs.expansion is None and len(self._band_weights) > 0:
            builder.add_output(self._band_weights[:, used_samples], sample_lines)
        if self._gap_count_weights is not None:
            count_weights = np.array([self._gap_count_weights, self._count_weights])
            builder.add_output(count_weights[:, used_samples], sample_lines)

        # The unused samples may lie outside the range of the extinction law.
        extinction_mag = compute_extinction_per_ebv(self._grid.nm[used_samples])
        log2_attenuation = np.zeros(len(sorted_samples))
        log2_attenuation[used_samples] = -0.4 * np.log2(10) * extinction_mag
        return builder.build(log2_attenuation)

    def _run_kernel(
        self, flux: Array, ebv: Array, brightness: Array, threads: int | None
    ) -> list[Array]:
        work_per_star = self.operator.weights.size + _WORK_PER_SAMPLE * self.operator.sample_count
        thread_count = choose_thread_count(len(flux) * work_per_star, threads)
        return render_spectra(self.operator, flux, ebv, brightness, thread_count)

    def _is_interpolation_valid(self, flux: Array, is_filled: Array, is_long_run: Array) -> Array:
        """Return, for each star, whether its interpolated samples contribute little enough.

        All arguments have shape (n_stars, n_samples). `is_filled` marks the interpolated samples,
        and `is_long_run` those among them that lie in a long masked run.
        """
        counts = np.abs(flux) * self._count_weights
        total_counts = counts.sum(axis=1)
        is_valid = (counts * is_filled).sum(axis=1) <= MAX_INTERPOLATED_FRACTION * total_counts
        is_valid &= (counts * is_long_run).sum(axis=1) <= _MAX_GAP_FRACTION * total_counts
        for weights in (*self._band_weights, self._reference_weights):
            is_valid &= is_filled @ weights <= _MAX_INTERPOLATED_BAND_FRACTION * weights.sum()
        has_long_run_in_band = (is_long_run @ self._band_weights.T).any(axis=1)
        return is_valid & ~has_long_run_in_band

    def _check_coverage(self, gap_ranges: Array) -> None:
        """Raise ValueError if the grid is outside the instrument's range, or a band has a gap.

        `gap_ranges` has shape (n_gaps, 2), in nm.
        """
        edges = self._optics.edges
        if self._grid.lower[0] >= edges[-1] or self._grid.upper[-1] <= edges[0]:
            raise self._make_coverage_error("these ranges do not overlap")
        gap_lower, gap_upper = gap_ranges.T
        for low, high in self._optics.instrument.bands:
            if ((gap_lower < high.value) & (gap_upper > low.value)).any():
                band_range = format_range(low.value, high.value)
                raise self._make_coverage_error(f"the band {band_range} is cut")

    def _check_gap_counts(self, gap_counts: Array, total_counts: Array) -> None:
        """Raise ValueError if too many of any star's counts fall into gaps."""
        invalid_rows = np.flatnonzero(gap_counts > _MAX_GAP_FRACTION * total_counts)
        if len(invalid_rows) > 0:
            row = invalid_rows[0]
            gap_fraction = gap_counts[row] / total_counts[row]
            raise self._make_coverage_error(
                f"spectrum {row} would lose about {gap_fraction:.1%} of its counts"
            )

    def _make_coverage_error(self, reason: str) -> ValueError:
        """Return an error that states the required and the covered ranges, and then `reason`."""
        edges = self._optics.edges
        coverage = self._grid.format_coverage()
        if len(self._coarse_ranges) > 0:
            coverage += f", too coarsely at {format_range(*self._coarse_ranges[0])}"
        return ValueError(
            f"the instrument needs {format_range(edges[0], edges[-1])}, but the spectra cover "
            f"{coverage}: {reason}"
        )


# Building an operator costs far more than rendering a few stars with it.
_get_renderer = lru_cache(maxsize=8)(Renderer)


def render_electrons(
    outputs: OutputSpec,
    spectra: Spectra,
    *,
    v_mag: ArrayLike,
    ebv: ArrayLike,
    frames: int,
    threads: int | None,
    band: str,
) -> RenderResult:
    """Validate the arguments, and return `outputs` for each spectrum, summed over `frames`.

    See `observe` for the other parameters.
    """
    check_spectra(spectra)
    v_mag = broadcast_per_star("v_mag", v_mag, len(spectra), MIN_V_MAG, MAX_V_MAG)
    ebv = broadcast_per_star("ebv", ebv, len(spectra), 0, MAX_EBV)
    brightness = frames * np.exp(-0.4 * np.log(10) * v_mag)
    _, flux_unit, _ = spectra.get_arrays()
    renderer = _get_renderer(outputs, spectra.grid, flux_unit, check_band(band))
    return renderer.render(
        spectra, ebv.astype(np.float32), brightness.astype(np.float32), check_threads(threads)
    )
