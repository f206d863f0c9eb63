"""The configuration of a spectrograph, rounded so that nearly equal ones use the same model."""

import math
from dataclasses import dataclass
from functools import cached_property

import astropy.units as u
import numpy as np

from .._utils.validation import Array, check_number, check_positive
from ..spectra.grid import format_range
from ..synthetic.empirical import LIBRARY_FWHM_NM
from ..synthetic.telluric import TELLURIC_BANDS, is_outside_bands

# The resolving power R = λ / FWHM, or a FWHM with a unit of length. A string is parsed as either.
type Resolution = float | str | u.Quantity
# The (start, stop) in nm of each wavelength interval without data.
type Gaps = tuple[tuple[float, float], ...]

MIN_WAVELENGTH_NM = 360
MAX_WAVELENGTH_NM = 940
MIN_RANGE_NM = 100
MIN_RESOLVING_POWER = 100

# The ratio of successive rounded values.
FWHM_RATIO = 1.25
_CALIBRATION_ERROR_RATIO = 1.5
_MIN_CALIBRATION_ERROR = 0.01

# A range ends on a multiple of the step, which the data may miss by up to the tolerance.
_RANGE_STEP_NM = 10
_RANGE_TOLERANCE_NM = 2.6

_BIN_MARGIN_NM = 1  # between each end of the range and the nearest bin
_MAX_BIN_COUNT = 620
_MIN_BIN_WIDTH_NM = 0.35
_NM_PER_CONTINUUM_DEGREE = 25
_MIN_CONTINUUM_DEGREE = 4
_LINE_WINDOW_START_NM = 385
_LINE_WINDOW_WIDTH_NM = 220


def round_range(start: Array | float, stop: Array | float) -> tuple[Array, Array]:
    """Clip the range from `start` to `stop` in nm to the supported one, and round it inwards."""
    start = np.maximum(start, MIN_WAVELENGTH_NM) - _RANGE_TOLERANCE_NM
    stop = np.minimum(stop, MAX_WAVELENGTH_NM) + _RANGE_TOLERANCE_NM
    rounded_start = _RANGE_STEP_NM * np.ceil(start / _RANGE_STEP_NM)
    rounded_stop = _RANGE_STEP_NM * np.floor(stop / _RANGE_STEP_NM)
    return rounded_start, rounded_stop


def round_fwhm(fwhm: float) -> float:
    """Round `fwhm` in nm to a geometric series that starts at the stellar libraries' FWHM."""
    return _round_geometrically(fwhm, LIBRARY_FWHM_NM, FWHM_RATIO)


def round_calibration_error(error: float | None) -> float | None:
    """Validate the relative calibration `error`, and round it to a geometric series."""
    if error is None:
        return None
    error = check_number("calibration_error", error, 0, 1)
    return _round_geometrically(error, _MIN_CALIBRATION_ERROR, _CALIBRATION_ERROR_RATIO)


def _round_geometrically(value: float, minimum: float, ratio: float) -> float:
    """Return the `minimum` * `ratio` ** k nearest to `value` with k >= 0, to three decimals."""
    exponent = round(math.log(max(value, minimum) / minimum, ratio))
    return round(minimum * ratio**exponent, 3)


def make_coverage_error(coverage: str) -> ValueError:
    """Return the error for spectra whose usable range, described by `coverage`, is too short."""
    supported_range = format_range(MIN_WAVELENGTH_NM, MAX_WAVELENGTH_NM)
    return ValueError(
        f"spectra need {MIN_RANGE_NM} nm or more of usable flux within {supported_range}, "
        f"but cover {coverage}"
    )


def make_resolution_error(reason: str) -> ValueError:
    """Return the error for spectra whose resolution is too low, as `reason` shows."""
    return ValueError(
        f"spectra need a resolution of R = {MIN_RESOLVING_POWER} or more, but {reason}"
    )


def get_line_window(start: float, stop: float) -> tuple[float, float]:
    """Return the blue part of the range from `start` to `stop`, in nm.

    It contains most of the lines, so the resolution is measured there.
    """
    window_start = max(start, min(_LINE_WINDOW_START_NM, stop - _LINE_WINDOW_WIDTH_NM))
    return window_start, min(stop, window_start + _LINE_WINDOW_WIDTH_NM)


def get_reference_wavelength(start: float, stop: float) -> float:
    """Return the wavelength in nm at which R = λ / FWHM is evaluated for this range.

    It is unknown whether a spectrograph has a constant R or a constant FWHM, so this is the
    geometric mean of the centres of the range and of its line window.
    """
    return math.sqrt((start + stop) * sum(get_line_window(start, stop))) / 2


def parse_fwhm(resolution: Resolution, start: float, stop: float) -> float:
    """Validate `resolution` for the range from `start` to `stop`, and return the FWHM in nm."""
    if isinstance(resolution, str):
        try:
            resolution = u.Quantity(resolution)
        except TypeError, ValueError:
            raise ValueError(
                f"resolution must be R, or a FWHM such as '5 AA', not {resolution!r}"
            ) from None
    unit = getattr(resolution, "unit", u.one)
    value = getattr(resolution, "value", resolution)
    if unit.is_equivalent(u.nm):
        fwhm = check_positive("resolution", unit.to(u.nm, value))
        resolving_power = stop / fwhm
    elif unit == u.one:
        resolving_power = check_positive("resolution", value)
        fwhm = get_reference_wavelength(start, stop) / resolving_power
    else:
        raise ValueError(f"resolution must be λ / FWHM, or a FWHM in a length, not in {unit}")
    if resolving_power < MIN_RESOLVING_POWER:
        raise make_resolution_error(
            f"resolution gives R = {resolving_power:.3g}; a FWHM needs its unit"
        )
    return fwhm


@dataclass(frozen=True)
class SpectrographConfig:
    """Everything that determines an optical model, and the wavelength bins of that model.

    Attributes
    ----------
    start, stop : float
        The wavelength range, in nm.
    fwhm : float
        The FWHM of the line-spread function at `pivot_nm`, in nm.
    gaps : tuple of (float, float)
        The intervals without data, in nm.
    calibration_error : float or None
        The relative error of the continuum's shape, or None if the model ignores the continuum.
    """

    start: float
    stop: float
    fwhm: float
    gaps: Gaps = ()
    calibration_error: float | None = None

    @property
    def pivot_nm(self) -> float:
        """The centre of the line window."""
        return sum(get_line_window(self.start, self.stop)) / 2

    @property
    def continuum_degree(self) -> int:
        """The degree of the polynomial in ln flux that a model treats as the continuum."""
        degree = round((self.stop - self.start) / _NM_PER_CONTINUUM_DEGREE)
        return max(degree, _MIN_CONTINUUM_DEGREE)

    @cached_property
    def _all_edges(self) -> Array:
        """The edges of all bins in nm, evenly spaced in √λ.

        At the pivot a bin is half the FWHM wide, unless that gives more than `_MAX_BIN_COUNT`.
        """
        sqrt_start = math.sqrt(self.start + _BIN_MARGIN_NM)
        sqrt_stop = math.sqrt(self.stop - _BIN_MARGIN_NM)
        pivot_bin_width = max(self.fwhm / 2, _MIN_BIN_WIDTH_NM)
        bin_count = round(2 * (sqrt_stop - sqrt_start) * self.pivot_nm**0.5 / pivot_bin_width)
        return np.linspace(sqrt_start, sqrt_stop, min(bin_count, _MAX_BIN_COUNT) + 1) ** 2

    @cached_property
    def all_nm(self) -> Array:
        """The centres of all bins, including the unused ones."""
        return (self._all_edges[1:] + self._all_edges[:-1]) / 2

    @cached_property
    def used_indices(self) -> Array:
        """The indices of the bins that are clear of the telluric bands and the `gaps`."""
        excluded_bands = np.vstack([TELLURIC_BANDS, *self.gaps])
        margin_nm = 0.5 * self.line_width + 0.3
        return np.flatnonzero(is_outside_bands(self.all_nm, excluded_bands, margin_nm))

    @cached_property
    def nm(self) -> Array:
        """The centres of the used bins."""
        return self.all_nm[self.used_indices]

    @cached_property
    def bin_edges(self) -> tuple[Array, Array]:
        """The lower and the upper edges of the used bins, in nm."""
        return self._all_edges[self.used_indices], self._all_edges[self.used_indices + 1]

    @cached_property
    def line_width(self) -> float:
        """The FWHM in nm of an unresolved line at the pivot, after binning."""
        bin_width = np.interp(self.pivot_nm, self.all_nm, np.diff(self._all_edges))
        return math.hypot(self.fwhm, bin_width)

    @cached_property
    def stretch_weights(self) -> Array:
        """Each used bin's shift per unit of stretch, from −1 at `start` to 1 at `stop`."""
        return np.interp(self.nm, (self.start, self.stop), (-1, 1))
