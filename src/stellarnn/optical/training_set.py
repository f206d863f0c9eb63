"""Simulated stars and outliers, as a spectrograph in one configuration records them.

Models are trained on these at run time, so any change to a random draw or to the rounding of a
value here changes the results of `optical.estimate`.
"""

import math
from collections.abc import Sequence

import numpy as np
from numpy.random import Generator
from scipy.ndimage import uniform_filter1d

from .._utils.threads import map_in_threads
from .._utils.validation import Array
from ..model.continuum_basis import build_legendre_basis
from ..model.inputs import InputArrays
from ..spectra.reddening import compute_extinction_per_ebv
from ..synthetic.empirical import LIBRARY_FWHM_NM, load_empirical_stars
from ..synthetic.non_stellar import simulate_white_dwarfs
from ..synthetic.peculiar_stars import (
    simulate_carbon_stars,
    simulate_galaxies,
    simulate_wolf_rayet_stars,
)
from ..synthetic.spectrograph import convolve_lsf
from ..training.augmentation import (
    add_detector_noise,
    add_ripples,
    multiply_by_exp,
    normalize_flux,
    randomize_continuum,
)
from ..training.batch import Batch, concatenate_batches
from ..training.outlier_classes import OutliersByClass, concatenate_outliers, label_outliers
from ..training.outliers import draw_non_stellar
from .spectrograph_config import SpectrographConfig

_STARS_PER_GROUP = 500  # the stars of a group have the same resolution and misalignment
_ROWS_PER_CHUNK = 500  # few enough to stay in the CPU cache
_LOG_FWHM_SIGMA = 0.12
_MISALIGNMENT_SIGMA = 0.06  # as a fraction of the line width
# The fraction by which scattered light and the wings of the line profile fill the lines in.
_VEILING_MEAN = 0.015
_VEILING_SIGMA = 0.025
_VEILING_WIDTH_BINS = 15
_MIN_CALIBRATION_ERROR = 0.02  # added in quadrature to that of the configuration

_BALMER_EMISSION = {656.28: 1, 486.13: 0.17, 434.05: 0.07}  # wavelength in nm: relative height
_EMISSION_SIGMA_NM = 0.3
_MEAN_EBV = 0.25
_MAX_EBV = 2.5
_LOG_TEFF_OF_DISTANT_STARS = 8.7  # 6000 K; hotter stars are more distant, and so more reddened

_OUTLIER_GROUP_COUNT = 30
_FEATURELESS_GROUP_COUNT = 6  # in addition to `_OUTLIER_GROUP_COUNT`
_SHIFT_COUNT = 8  # the number of different wavelength shifts in a group


def draw_typical_stars(
    config: SpectrographConfig,
    labels: Array,
    shifts: Sequence[float] | Array = (0,),
    fwhm: float = 0,
) -> Array:
    """Return ideal spectra in the bins of `config`, in the shape (shifts × stars, bins).

    `labels` holds ln Teff, log g and [M/H], as (stars, 3). The stars are repeated for each of the
    wavelength `shifts`, in nm. A non-zero `fwhm`, in nm, replaces that of `config`.
    """
    library = load_empirical_stars()
    library_range = _find_library_range(config)
    wavelength_nm = library.nm[library_range]
    flux = library.compute_flux(labels, library_range)
    lower, upper = config.bin_edges
    extra_fwhm = np.sqrt(max((fwhm or config.fwhm) ** 2 - LIBRARY_FWHM_NM**2, 0))
    shifted = [
        convolve_lsf(wavelength_nm, flux, lower - shift, upper - shift, extra_fwhm)
        for shift in shifts
    ]
    return np.vstack(shifted)


def _find_library_range(config: SpectrographConfig) -> slice:
    """Return the samples of the empirical library that can contribute to the bins of `config`."""
    margin_nm = 5 + 3 * config.fwhm
    limits_nm = (config.start - margin_nm, config.stop + margin_nm)
    start, stop = np.searchsorted(load_empirical_stars().nm, limits_nm)
    return slice(start, stop)


class TrainingSetSimulator:
    """Simulates spectra in the bins of `config`. Each `stream` gives an independent set."""

    def __init__(self, config: SpectrographConfig) -> None:
        self.config = config
        self.legendre_basis = build_legendre_basis(config.nm, config.continuum_degree)
        self._library = load_empirical_stars()
        self._library_range = _find_library_range(config)
        self._library_nm = self._library.nm[self._library_range]

    def simulate_stars(self, count: int, stream: int) -> Batch:
        """Return at least `count` convolved and binned stars, before `simulate_detector`.

        The labels are ln Teff, log g and [M/H], and then E(B-V) if the flux is calibrated.
        """

        def simulate_group(group_index: int) -> Batch:
            rng = np.random.default_rng([stream, group_index])
            labels = self._library.draw_labels(_STARS_PER_GROUP, rng)
            flux = self._library.compute_flux(labels, self._library_range, rng)
            self._add_emission(flux, labels, rng)
            flux = self._convolve_and_bin(self._library_nm, flux, rng)
            if self.config.calibration_error is None:
                return Batch(InputArrays(normalize_flux(flux)), labels)
            return self._redden_stars(flux, labels, rng)

        group_count = math.ceil(count / _STARS_PER_GROUP)
        return concatenate_batches(map_in_threads(simulate_group, range(group_count)))

    def simulate_white_dwarfs(self, count: int, rng: Generator) -> InputArrays:
        """Return `count` convolved and binned white dwarfs, at a level of 1."""
        coarse_nm = self._library_nm[::3]
        flux = self._convolve_and_bin(coarse_nm, simulate_white_dwarfs(coarse_nm, count, rng), rng)
        return InputArrays(normalize_flux(flux))

    def apply_response(self, rows: InputArrays, rng: Generator) -> InputArrays:
        """Multiply each row by a random response, or by a random flux calibration error."""
        rows = add_ripples(self.config.nm, rows, rng)
        calibration_error = self.config.calibration_error
        if calibration_error is None:
            return randomize_continuum(self.legendre_basis, rows, rng)
        degrees = np.arange(1, 1 + self.legendre_basis.shape[1])
        shapes = self.legendre_basis / degrees
        total_rms = np.sqrt(np.sum(shapes**2) / len(shapes))
        shapes *= np.hypot(calibration_error, _MIN_CALIBRATION_ERROR) / total_rms
        amplitudes = rng.standard_normal((len(rows.values), len(degrees)), np.float32)
        return multiply_by_exp(rows, amplitudes @ shapes.T.astype(np.float32))

    def simulate_detector(self, rows: InputArrays, rng: Generator) -> InputArrays:
        """Apply a response, and add noise. The result has no errors."""
        values = np.empty(rows.values.shape, np.float32)
        for start in range(0, len(values), _ROWS_PER_CHUNK):
            chunk = slice(start, start + _ROWS_PER_CHUNK)
            with_response = self.apply_response(rows.take(chunk), rng)
            values[chunk] = add_detector_noise(self.legendre_basis, with_response, rng).values
        return InputArrays(values)

    def simulate_outliers(self, count: int, stream: int) -> OutliersByClass:
        """Return about `count` peculiar objects and defective spectra, and some without lines."""
        group_size = count // _OUTLIER_GROUP_COUNT

        def simulate_group(group_index: int) -> OutliersByClass:
            rng = np.random.default_rng([stream, group_index])
            flux, class_names = self._draw_outlier_group(group_index, group_size, rng)
            rows = self.simulate_detector(InputArrays(normalize_flux(flux)), rng)
            return OutliersByClass(rows, class_names)

        groups = map_in_threads(simulate_group, range(_OUTLIER_GROUP_COUNT))
        rng = np.random.default_rng(stream)
        noise = self._simulate_noise(group_size, rng)
        featureless = self._simulate_featureless(_FEATURELESS_GROUP_COUNT * group_size, rng)
        return concatenate_outliers([*groups, noise, featureless])

    def _add_emission(self, flux: Array, labels: Array, rng: Generator) -> None:
        """Add Balmer emission to `flux` in place. Many B stars and M dwarfs have it."""
        log_teff, logg, _ = labels.T
        teff = np.exp(log_teff)
        is_hot = teff > 10_000
        is_m_dwarf = (teff < 3900) & (logg > 4)
        has_emission = rng.random(len(flux)) < np.where(is_hot | is_m_dwarf, 0.15, 0.01)
        heights = rng.lognormal(-0.5, 1, len(flux))
        profile = sum(
            height * np.exp(-0.5 * ((self._library_nm - centre_nm) / _EMISSION_SIGMA_NM) ** 2)
            for centre_nm, height in _BALMER_EMISSION.items()
        )
        flux[has_emission] *= 1 + np.outer(heights[has_emission], profile)

    def _redden_stars(self, flux: Array, labels: Array, rng: Generator) -> Batch:
        """Return the stars behind random dust, at a level of 1, with E(B-V) as the last label."""
        star_count = len(labels)
        distance_factor = np.exp(labels[:, 0] - _LOG_TEFF_OF_DISTANT_STARS).clip(1)
        ebv = _MEAN_EBV * rng.gamma(0.5, 2, star_count) * distance_factor
        ebv = np.where(ebv < _MAX_EBV, ebv, rng.uniform(0, _MAX_EBV, star_count))
        extinction_per_ebv = compute_extinction_per_ebv(self.config.nm, rv=rng.normal(3.1, 0.2))
        # This is the logarithm of `compute_dust_transmission`. That function rounds differently in
        # the last bit, which could change the weights of a model.
        log_transmission = np.outer(ebv, -0.4 * np.log(10) * extinction_per_ebv)
        rows = multiply_by_exp(InputArrays(flux), log_transmission)
        return Batch(rows, np.column_stack([labels, ebv]))

    def _convolve_and_bin(
        self,
        wavelength_nm: Array,
        flux: Array,
        rng: Generator,
        extra_fwhm_nm: float = 0,
        shift_nm: float = 0,
    ) -> Array:
        """Return `flux` in the bins, with one random resolution and misalignment for all rows."""
        config = self.config
        pivot_fwhm = config.fwhm * rng.lognormal(0, _LOG_FWHM_SIGMA) + extra_fwhm_nm
        # An exponent of 0 is a constant FWHM, and 1 a constant resolving power.
        fwhm = pivot_fwhm * (config.nm / config.pivot_nm) ** rng.uniform(-0.1, 1.1)
        kernel_fwhm = np.sqrt((fwhm**2 - LIBRARY_FWHM_NM**2).clip(0))
        offset, stretch = rng.normal(0, _MISALIGNMENT_SIGMA * config.line_width, 2)
        displacement = shift_nm + offset + stretch * config.stretch_weights
        lower, upper = (edges + displacement for edges in config.bin_edges)
        flux = flux.astype(np.float32, copy=False)
        flux = convolve_lsf(wavelength_nm, flux, lower, upper, kernel_fwhm)

        veiling = rng.normal(_VEILING_MEAN, _VEILING_SIGMA, (len(flux), 1)).astype(np.float32)
        smoothed = uniform_filter1d(flux, _VEILING_WIDTH_BINS, mode="nearest")
        return flux + veiling * (smoothed - flux)

    def _draw_outlier_group(
        self, group_index: int, count: int, rng: Generator
    ) -> tuple[Array, str | Array]:
        """Return up to about `count` binned spectra, and their class. `group_index` selects it."""
        library_nm = self._library_nm
        coarse_nm = library_nm[::4]
        match group_index % 10:
            case 0 | 1:
                flux, class_names = draw_non_stellar(coarse_nm, count, rng)
                return self._convolve_and_bin(coarse_nm, flux, rng), class_names
            case 2 | 3:
                return self.simulate_white_dwarfs(count, rng).values, "white_dwarf"
            case 4:
                flux = simulate_wolf_rayet_stars(coarse_nm, count // 2, rng)
                return self._convolve_and_bin(coarse_nm, flux, rng), "wolf_rayet"
            case 5:
                giants = self._draw_library_stars(count, (3800, 5500), self._library_range, rng)
                flux = simulate_carbon_stars(library_nm, giants, rng)
                return self._convolve_and_bin(library_nm, flux, rng), "carbon_star"
            case 6 | 7:
                return self._draw_galaxies(count, rng), "galaxy"
            case 8:
                return self._draw_shifted_stars(count, rng), "wavelength_shift"
            case _:
                return self._draw_broadened_stars(count, rng), "broad_lines"

    def _draw_library_stars(
        self, count: int, teff_range: tuple[float, float], samples: slice, rng: Generator
    ) -> Array:
        """Return up to `count` stars with a Teff in `teff_range`, at the library's `samples`."""
        labels = self._library.draw_labels(3 * count, rng)
        min_teff, max_teff = teff_range
        is_in_range = (labels[:, 0] > np.log(min_teff)) & (labels[:, 0] < np.log(max_teff))
        return self._library.compute_flux(labels[is_in_range][:count], samples, rng)

    def _draw_galaxies(self, count: int, rng: Generator) -> Array:
        """Return redshifted blends of cool stars, with lines broadened by their velocities."""
        rest_range = slice(self._library_range.stop)  # a redshift brings all bluer light into range
        stars = self._draw_library_stars(count, (4200, 7000), rest_range, rng)
        flux = simulate_galaxies(self._library_nm, self._library.nm[rest_range], stars, rng)
        extra_fwhm_nm = rng.uniform(0, 0.6)
        return self._convolve_and_bin(self._library_nm, flux, rng, extra_fwhm_nm)

    def _draw_shifted_stars(self, count: int, rng: Generator) -> Array:
        """Return stars whose wavelengths are wrong by a line width or more."""
        line_width = self.config.line_width
        sizes_nm = np.geomspace(line_width, 5 * line_width + 5, _SHIFT_COUNT)
        shifts_nm = rng.choice([-1, 1], _SHIFT_COUNT) * sizes_nm
        stars = self._draw_library_stars(count, (2000, 12_000), self._library_range, rng)
        shifted = [
            self._convolve_and_bin(self._library_nm, flux, rng, shift_nm=shift_nm)
            for flux, shift_nm in zip(np.array_split(stars, _SHIFT_COUNT), shifts_nm, strict=True)
        ]
        return np.vstack(shifted)

    def _draw_broadened_stars(self, count: int, rng: Generator) -> Array:
        """Return up to `count` / 2 cool stars, at a much lower resolution than the model's."""
        extra_fwhm_nm = self.config.line_width * rng.uniform(1.5, 3)
        stars = self._draw_library_stars(count, (2000, 6000), self._library_range, rng)
        return self._convolve_and_bin(self._library_nm, stars[::2], rng, extra_fwhm_nm)

    def _simulate_noise(self, count: int, rng: Generator) -> OutliersByClass:
        """Return white noise, with a mean of 0 to 3 standard deviations."""
        mean = rng.choice([0, 0, 1, 3], (count, 1))
        flux = rng.normal(mean, 1, (count, len(self.config.nm)))
        return label_outliers(normalize_flux(flux), "noise")

    def _simulate_featureless(self, count: int, rng: Generator) -> OutliersByClass:
        """Return noisy continua without the lines that a star would still show at that S/N."""
        flux = np.ones((count, len(self.config.nm)), np.float32)
        flux += rng.normal(0, np.geomspace(0.003, 0.3, count)[:, None], flux.shape)
        return OutliersByClass(self.simulate_detector(InputArrays(flux), rng), "featureless")
