"""The optical response: how much light of each wavelength reaches each pixel."""

from functools import cached_property, lru_cache

import numpy as np

from ..._utils.validation import Array
from ...spectra.grid import Grid, get_grid
from ...spectra.photometry import compute_band_weights
from ...spectra.planck import compute_black_body
from .design import Instrument
from .line_spread import integrate_line_spread
from .settings import Curve

_HC_ERG_NM = 1.986445857e-9  # Planck's constant times the speed of light
_RADIANS_PER_ARCSEC = np.pi / 648_000
_FWHM_PER_SIGMA = 2.3548  # of a Gaussian
_FWHM_PER_FIRST_ZERO = 0.886  # of a sinc² pattern
_SKY_TEFF = 5500  # the colour temperature of zodiacal light, in K

_CELLS_PER_PIXEL = 15  # where the dispersion is greatest
_MIN_CELL_COUNT = 1000
_MAX_CELL_COUNT = 8000
_CELL_COUNT_MULTIPLE = 900
_DISPERSION_PROBE_STEPS = 500
_MIN_SIGMA_PER_CELL_STEP = 0.7


class Optics:
    """An instrument's response on a fine grid of wavelength cells.

    The response is taken as constant within a cell. It converts the energy flux in a cell, in
    erg/s/cm², to electrons in one frame. The response of a pixel is separable: it is the product of
    `compute_column_response` and `compute_row_fractions`.

    Attributes
    ----------
    instrument : Instrument
    orders : tuple of int
        The grating orders that are included. Unlike ``instrument.orders``, they may include 0.
    edges : ndarray, shape (n_cells + 1,)
        The edges of the cells, in nm.
    nm : ndarray, shape (n_cells,)
        The centres of the cells, in nm.
    quantum_efficiency : ndarray, shape (n_cells,)
    """

    def __init__(self, instrument: Instrument, orders: tuple[int, ...]) -> None:
        self.instrument = instrument
        self.orders = orders
        self.edges = np.linspace(*instrument.wavelength_range_nm, self._choose_cell_count() + 1)
        self.nm = (self.edges[1:] + self.edges[:-1]) / 2
        self.quantum_efficiency = _interpolate_curve(instrument.quantum_efficiency, self.nm)

        # The response of the telescope and the detector, without a grating or a filter.
        area_times_exposure = instrument.area.value * instrument.exposure.value
        self._base_response = area_times_exposure * self.quantum_efficiency * self.nm / _HC_ERG_NM

        # The first zero of the diffraction pattern is at λ f / D.
        focal_length_m = instrument.focal_length.value
        self._first_zero_um = 1e-3 * self.nm * focal_length_m / instrument.aperture.value
        self._seeing_fwhm_um = 1e6 * _RADIANS_PER_ARCSEC * instrument.seeing.value * focal_length_m

    def compute_position(self, order: int, nm: Array) -> Array:
        """Return the fractional column on which `order` centres each wavelength in `nm`."""
        instrument = self.instrument
        if instrument.dispersion_curve is None:
            first_order_offset = nm / instrument.dispersion.value
        else:
            first_order_offset = _interpolate_curve(instrument.dispersion_curve, nm)
        return instrument.origin - order * first_order_offset

    def compute_efficiency(self, order: int) -> Array:
        """Return the grating's efficiency in `order`, with shape (n_cells,)."""
        instrument = self.instrument
        if instrument.efficiency_curve is None:
            blaze_function = np.sinc(instrument.blaze.value / self.nm - order) ** 2
            return instrument.peak_efficiency * blaze_function
        if order == 0:  # The curve describes only the dispersed order.
            return np.zeros_like(self.nm)
        return _interpolate_curve(instrument.efficiency_curve, self.nm)

    def compute_column_response(self, columns: slice) -> Array:
        """Return the response of each of `columns`, with shape (n_cells, n_columns).

        It is summed over the ``area_rows`` central rows.
        """
        column_edges = np.arange(columns.start, columns.stop + 1) - 0.5
        return self._integrate_response(column_edges)

    def compute_row_fractions(self, rows: slice, trace_offset: float = 0) -> Array:
        """Return the fraction of the column response in each of `rows`, as (n_cells, n_rows).

        `trace_offset` is the distance of the spectrum from the central row, in rows.
        """
        central_row = self.instrument.rows // 2
        row_edges = np.arange(rows.start, rows.stop + 1) - 0.5 - central_row - trace_offset
        area_half_height = self.instrument.area_rows / 2
        first_zero, sigma = self._compute_psf_widths(self.instrument.pixel_height.value)
        integrals = integrate_line_spread(np.append(row_edges, area_half_height), first_zero, sigma)
        light_in_rows = np.diff(integrals[:, :-1], axis=1)
        light_in_area_rows = 2 * integrals[:, -1:]
        return light_in_rows / light_in_area_rows

    def has_higher_resolution(self, grid: Grid) -> bool:
        """Return whether, for most of the light, a resolution element is under 2 bins of `grid`."""
        fwhm_um = np.hypot(_FWHM_PER_FIRST_ZERO * self._first_zero_um, self._seeing_fwhm_um)
        # A resolution element is at least two pixels wide (Nyquist sampling).
        element_pixels = np.maximum(fwhm_um / self.instrument.pixel_width.value, 2)
        is_finer = element_pixels * self.nm_per_pixel < 2 * grid.get_bin_width(self.nm)
        return bool(np.average(is_finer, weights=self.detector_response) > 0.5)

    @cached_property
    def nm_per_pixel(self) -> Array:
        """The dispersion of the lowest order, with shape (n_cells,)."""
        edge_positions = self.compute_position(min(self.instrument.orders), self.edges)
        return np.diff(self.edges) / np.abs(np.diff(edge_positions))

    @cached_property
    def detector_response(self) -> Array:
        """The response of all columns together, with shape (n_cells,)."""
        detector_edges = np.array([0, self.instrument.columns]) - 0.5
        return self._integrate_response(detector_edges)[:, 0]

    @cached_property
    def total_response(self) -> Array:
        """The response of an infinitely wide detector, with shape (n_cells,)."""
        efficiencies = [self.compute_efficiency(order) for order in self.orders]
        return self._base_response * np.sum(efficiencies, axis=0)

    @cached_property
    def band_response(self) -> Array:
        """The response of the photometer, with shape (n_cells, n_bands)."""
        band_lower = np.array([low.value for low, _ in self.instrument.bands])
        band_upper = np.array([high.value for _, high in self.instrument.bands])
        cell_lower = self.edges[:-1, None]
        cell_upper = self.edges[1:, None]
        overlap_nm = np.minimum(cell_upper, band_upper) - np.maximum(cell_lower, band_lower)
        fraction_in_band = overlap_nm.clip(0) / (cell_upper - cell_lower)
        return fraction_in_band * (self._base_response * self.instrument.band_efficiency)[:, None]

    def _choose_cell_count(self) -> int:
        """Return the number of cells that samples the most dispersed order finely enough."""
        probe_nm = np.linspace(*self.instrument.wavelength_range_nm, _DISPERSION_PROBE_STEPS + 1)
        max_step_pixels = np.abs(np.diff(self.compute_position(max(self.orders), probe_nm))).max()
        cell_count = _DISPERSION_PROBE_STEPS * max_step_pixels * _CELLS_PER_PIXEL
        cell_count = np.clip(cell_count, _MIN_CELL_COUNT, _MAX_CELL_COUNT)
        return int(np.ceil(cell_count / _CELL_COUNT_MULTIPLE)) * _CELL_COUNT_MULTIPLE

    def _compute_psf_widths(self, pixel_um: float) -> tuple[Array, Array]:
        """Return diffraction's first zero and the seeing's σ in pixels, each (n_cells, 1)."""
        first_zero = self._first_zero_um[:, None] / pixel_um
        sigma = np.full(first_zero.shape, self._seeing_fwhm_um / _FWHM_PER_SIGMA / pixel_um)
        return first_zero, sigma

    def _integrate_response(self, column_edges: Array) -> Array:
        """Return the response between consecutive `column_edges`, as (n_cells, n_edges - 1)."""
        first_zero, seeing_sigma = self._compute_psf_widths(self.instrument.pixel_width.value)
        response = np.zeros((len(self.nm), len(column_edges) - 1))
        for order in self.orders:
            # If the images of adjacent cells are narrower than their spacing, their sum has a
            # ripple. A wider Gaussian removes it.
            cell_step = np.abs(np.diff(self.compute_position(order, self.edges)))[:, None]
            widened_sigma = np.maximum(seeing_sigma, _MIN_SIGMA_PER_CELL_STEP * cell_step)
            sigma = np.where(cell_step > first_zero, widened_sigma, seeing_sigma)

            distance = column_edges - self.compute_position(order, self.nm)[:, None]
            fractions = np.diff(integrate_line_spread(distance, first_zero, sigma))
            response += self.compute_efficiency(order)[:, None] * fractions
        return response * self._base_response[:, None]


@lru_cache(maxsize=8)
def build_optics(instrument: Instrument, zeroth_order: bool = False) -> Optics:
    """Return the cached `Optics` of `instrument`, with the undispersed image if `zeroth_order`."""
    orders = (0, *instrument.orders) if zeroth_order else instrument.orders
    return Optics(instrument, orders)


def compute_sky_electrons(instrument: Instrument) -> float:
    """Return the electrons that ``instrument.sky_brightness`` adds to one pixel of one frame.

    Without a slit, each pixel receives sky light of every wavelength and in every order.
    """
    if instrument.sky_brightness is None:
        return 0
    optics = build_optics(instrument, zeroth_order=True)

    # The energy flux in each cell of a black body with V = 0.
    v_band_grid = get_grid(np.arange(450.0, 720))
    v_band_weights = compute_band_weights("V", v_band_grid)
    v_band_flux = v_band_weights @ compute_black_body(v_band_grid.nm, _SKY_TEFF)
    cell_energy = compute_black_body(optics.nm, _SKY_TEFF) / v_band_flux * np.diff(optics.edges)

    pixel_area_m2 = 1e-12 * instrument.pixel_width.value * instrument.pixel_height.value
    pixel_area_arcsec2 = pixel_area_m2 / (_RADIANS_PER_ARCSEC * instrument.focal_length.value) ** 2
    flux_per_arcsec2 = 10 ** (-0.4 * instrument.sky_brightness)
    return float(cell_energy @ optics.total_response * pixel_area_arcsec2 * flux_per_arcsec2)


def _interpolate_curve(curve: Curve, nm: Array) -> Array:
    """Return the value of `curve` at the wavelengths `nm`, or 0 outside its range."""
    curve_nm = [wavelength.value for wavelength, _ in curve]
    curve_values = [value for _, value in curve]
    return np.interp(nm, curve_nm, curve_values, left=0, right=0)
