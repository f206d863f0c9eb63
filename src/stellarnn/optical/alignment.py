"""Put spectra on the bins of a spectrograph configuration, at rest and without gaps."""

from functools import cached_property, lru_cache
from typing import NamedTuple

import numpy as np

from .._utils.validation import Array
from ..synthetic import empirical
from .cleaning import CleanedSpectra
from .shifts import ShiftEstimator
from .spectrograph_config import SpectrographConfig
from .training_set import draw_typical_stars

# A bin of width w has the variance of a Gaussian whose squared FWHM is w² / 2.2.
_SQUARED_WIDTH_PER_SQUARED_FWHM = 2.2
_CONTINUUM_SCALE_NM = 8
_FAINT_CONTINUUM_FRACTION = 0.1  # of the mean continuum; lines are attenuated below it
_GAP_TEMPLATE_COUNT = 256
_EPSILON = 1e-30  # prevents division by zero


class AlignedSpectra(NamedTuple):
    """The result of `Aligner.align`."""

    flux: Array  # (rows, bins), with NaN in gaps
    shifts: Array  # (rows, 2): the offsets and stretches that were removed, in nm
    flags: Array  # (rows,): nonzero for a spectrum without detectable lines


class Aligner:
    """Rebins spectra to the used bins of `config`. Every `flux` has the shape (rows, bins)."""

    def __init__(self, config: SpectrographConfig) -> None:
        self.config = config
        self._shift_estimator = ShiftEstimator(config)

    def align(self, spectra: CleanedSpectra, fwhm: float) -> AlignedSpectra:
        """Measure the shifts of `spectra`, whose FWHM is `fwhm` nm, and rebin them at rest."""
        lower, upper = self._widen_bins(fwhm)
        shifts, flags = self._shift_estimator.estimate(spectra.rebin(lower, upper))
        flux = spectra.rebin(lower, upper, shifts, self.config.stretch_weights)
        return AlignedSpectra(flux, shifts, flags)

    def _widen_bins(self, fwhm: float) -> tuple[Array, Array]:
        """Return bin edges that smooth spectra of a smaller `fwhm` to the stellar libraries'."""
        lower, upper = self.config.bin_edges
        missing_squared_fwhm = max(empirical.LIBRARY_FWHM_NM**2 - fwhm**2, 0)
        width = np.sqrt(
            (upper - lower) ** 2 + _SQUARED_WIDTH_PER_SQUARED_FWHM * missing_squared_fwhm
        )
        return self.config.nm - width / 2, self.config.nm + width / 2

    def extract_lines(self, flux: Array) -> Array:
        """Return `flux` / continuum − 1, clipped to ±1. It is 0 in gaps."""
        continuum = self._compute_continuum(flux)
        floor = _FAINT_CONTINUUM_FRACTION * abs(continuum).mean(axis=1, keepdims=True) + _EPSILON
        return np.nan_to_num((flux - continuum) / np.hypot(continuum, floor)).clip(-1, 1)

    def fill_gaps(self, flux: Array) -> Array:
        """Replace NaN in `flux` in place, and return the fraction of each row that was NaN."""
        is_gap = np.isnan(flux)
        rows = np.flatnonzero(is_gap.any(axis=1))
        if len(rows):
            flux[rows] = self._impute_from_templates(flux[rows], is_valid=~is_gap[rows])
        return np.count_nonzero(is_gap, axis=1) / flux.shape[1]

    def _impute_from_templates(self, flux: Array, is_valid: Array) -> Array:
        """Return `flux` with its gaps taken from the most similar template, scaled to match."""
        template_flux, template_lines = self._gap_templates
        # The squared distance over the valid bins, without the term that all templates have.
        template_power = is_valid.astype(np.float32) @ (template_lines**2).T
        misfit = template_power - 2 * self.extract_lines(flux) @ template_lines.T
        best_flux = template_flux[misfit.argmin(axis=1)]
        best_continuum = self._compute_continuum(np.where(is_valid, best_flux, np.nan))
        scale = self._compute_continuum(flux) / (best_continuum + _EPSILON)
        return np.where(is_valid, flux, best_flux * scale)

    def _compute_continuum(self, flux: Array) -> Array:
        """Return a weighted running mean of the finite values of `flux`."""
        is_valid = np.isfinite(flux)
        total_weight = is_valid.astype(np.float32) @ self._smoothing_matrix
        return np.where(is_valid, flux, 0) @ self._smoothing_matrix / (total_weight + _EPSILON)

    @cached_property
    def _smoothing_matrix(self) -> Array:
        """A (bins, bins) squared Lorentzian, whose long wings reach across any gap."""
        distance = (self.config.nm[:, None] - self.config.nm) / _CONTINUUM_SCALE_NM
        return (1 / (1 + distance**2) ** 2).astype(np.float32)

    @cached_property
    def _gap_templates(self) -> tuple[Array, Array]:
        """The flux and the lines of the stars that gaps are filled from."""
        rng = np.random.default_rng(0)
        labels = empirical.load_empirical_stars().draw_labels(_GAP_TEMPLATE_COUNT, rng)
        flux = draw_typical_stars(self.config, labels)
        return flux, self.extract_lines(flux)


@lru_cache(maxsize=16)
def get_aligner(config: SpectrographConfig) -> Aligner:
    """Return the cached `Aligner` for `config`."""
    return Aligner(config)
