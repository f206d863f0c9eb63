"""Estimate the resolution of spectra, by matching their lines to templates at trial FWHMs."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from .._utils.validation import Array
from ..synthetic import empirical
from .alignment import get_aligner
from .cleaning import CleanedSpectra
from .spectrograph_config import FWHM_RATIO, SpectrographConfig, get_line_window, round_fwhm
from .training_set import draw_typical_stars

DEFAULT_PIXELS_PER_FWHM = 2.5  # assumed for spectra without lines

_TEMPLATE_STAR_COUNT = 200
_MAX_TRIAL_FWHM_NM = 16
_MIN_TRIAL_FWHM_FRACTION = 0.3  # of the FWHM that the bins are made for
_MIN_HOT_TEFF = 7000

_MIN_CHI2_REDUCTION = 60  # by the best template, for a spectrum to count as having lines
_GOOD_FIT_RESIDUAL = 0.04  # the unexplained fraction of the lines' variance in a good fit
_OVERSAMPLED_PIXELS_PER_FWHM = 5
# The median squared second difference of white noise, in units of its variance.
_MEDIAN_SQUARED_SECOND_DIFFERENCE = 2.73

# A sample comes from another instrument if it exceeds both: the ratio between its FWHM and the
# common FWHM, and the increase of its median misfit at the common FWHM.
_OTHER_INSTRUMENT_FWHM_RATIO = 1.8
_OTHER_INSTRUMENT_MISFIT = 0.4


class Templates(NamedTuple):
    """The lines of typical stars at each trial FWHM."""

    fwhms: Array  # (trials,), in nm; a geometric series
    lines: Array  # (trials * stars, bins), each row with a norm of 1
    is_hot: Array  # (stars,)


@lru_cache(maxsize=4)
def build_templates(config: SpectrographConfig) -> Templates:
    """Return the templates on the bins of `config`."""
    rng = np.random.default_rng(1)
    labels = empirical.load_empirical_stars().draw_labels(_TEMPLATE_STAR_COUNT, rng)
    trial_count = np.log(_MAX_TRIAL_FWHM_NM / empirical.LIBRARY_FWHM_NM) / np.log(FWHM_RATIO)
    fwhms = empirical.LIBRARY_FWHM_NM * FWHM_RATIO ** np.arange(trial_count)
    fwhms = fwhms[fwhms > _MIN_TRIAL_FWHM_FRACTION * config.fwhm]
    flux = np.vstack([draw_typical_stars(config, labels, fwhm=fwhm) for fwhm in fwhms])
    lines = get_aligner(config).extract_lines(flux)
    return Templates(
        fwhms=fwhms,
        lines=lines / np.linalg.norm(lines, axis=1, keepdims=True),
        is_hot=labels[:, 0] > np.log(_MIN_HOT_TEFF),
    )


def estimate_fwhms(
    samples: Sequence[CleanedSpectra], base_config: SpectrographConfig, pixel_width: float
) -> Array:
    """Return the FWHM in nm of each of `samples`, whose pixels are about `pixel_width` nm wide.

    `base_config` gives their range and gaps. All samples get the same value, except for any that
    clearly comes from another instrument.
    """
    start, stop = get_line_window(base_config.start, base_config.stop)
    config = SpectrographConfig(start, stop, round_fwhm(2 * pixel_width), base_config.gaps)
    aligner = get_aligner(config)
    templates = build_templates(config)
    flux_by_sample = [aligner.align(spectra, config.fwhm).flux for spectra in samples]
    lines = aligner.extract_lines(np.vstack(flux_by_sample))

    misfit, is_informative = _compute_misfit(lines, templates, pixel_width)
    if not is_informative.any():
        return np.full(len(samples), DEFAULT_PIXELS_PER_FWHM * pixel_width)
    excess_misfit = misfit - misfit.min(axis=1, keepdims=True)
    excess_misfit[~is_informative] = 0
    sample_offsets = np.cumsum([len(flux) for flux in flux_by_sample])[:-1]
    return _choose_fwhms(templates.fwhms, excess_misfit, sample_offsets)


def _compute_misfit(lines: Array, templates: Templates, pixel_width: float) -> tuple[Array, Array]:
    """Return the (rows, trials) misfit of `lines`, and whether each row constrains the FWHM.

    The misfit is the logarithm of the unexplained fraction of the variance, for the best template.
    """
    row_count, bin_count = lines.shape
    line_power = np.sum(lines**2, axis=1) + 1e-20
    explained_fraction = (lines @ templates.lines.T).clip(0) ** 2 / line_power[:, None]
    best_by_trial = explained_fraction.reshape(row_count, len(templates.fwhms), -1).max(axis=2)
    misfit = np.log((1 - best_by_trial).clip(1e-4))
    best_misfit = misfit.min(axis=1)
    has_lines = -best_misfit * bin_count > _MIN_CHI2_REDUCTION

    # A white dwarf's lines resemble those of an A star at a far lower resolution, but fit poorly.
    best_trial, best_star = np.divmod(explained_fraction.argmax(axis=1), len(templates.is_hot))
    noise_variance = np.median(np.diff(lines, 2) ** 2, axis=1) / _MEDIAN_SQUARED_SECOND_DIFFERENCE
    noise_fraction = noise_variance * bin_count / line_power
    is_poor_fit = np.exp(best_misfit) > 1.3 * noise_fraction + _GOOD_FIT_RESIDUAL
    is_oversampled = templates.fwhms[best_trial] > _OVERSAMPLED_PIXELS_PER_FWHM * pixel_width
    may_be_white_dwarf = templates.is_hot[best_star] & is_poor_fit & is_oversampled
    return misfit, has_lines & ~may_be_white_dwarf


def _choose_fwhms(trial_fwhms: Array, misfit: Array, sample_offsets: Array) -> Array:
    """Return a FWHM for each sample. `sample_offsets` splits the rows of `misfit` into samples."""
    common_misfit = np.minimum(misfit, 1).sum(axis=0)  # capped, so that no spectrum dominates
    common_fwhm = _find_best_fwhm(trial_fwhms, common_misfit)
    fwhms = []
    for sample_misfit in np.split(misfit, sample_offsets):
        sample_fwhm = _find_best_fwhm(trial_fwhms, sample_misfit.sum(axis=0))
        is_other_instrument = (
            abs(np.log(sample_fwhm / common_fwhm)) > np.log(_OTHER_INSTRUMENT_FWHM_RATIO)
            and np.median(sample_misfit[:, common_misfit.argmin()]) > _OTHER_INSTRUMENT_MISFIT
        )
        fwhms.append(sample_fwhm if is_other_instrument else common_fwhm)
    return np.array(fwhms)


def _find_best_fwhm(trial_fwhms: Array, misfit: Array) -> float:
    """Return the FWHM at the vertex of a parabola through the three trials around the best."""
    best = int(misfit.argmin())
    if best in (0, len(trial_fwhms) - 1):
        return float(trial_fwhms[best])
    below, minimum, above = misfit[best - 1 : best + 2]
    vertex = (below - above) / (2 * (below + above - 2 * minimum) + 1e-20)
    return float(trial_fwhms[best] * FWHM_RATIO**vertex)
