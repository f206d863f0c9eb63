"""Measure the wavelength shifts of spectra, by cross-correlation with templates.

A shift has two components, both in nm. The offset is the displacement of the centre of the range
towards the red. The stretch is the additional displacement of the red end.
"""

from typing import NamedTuple

import numpy as np
from numpy.polynomial import legendre

from .._utils.flags import Flag
from .._utils.validation import Array
from .spectrograph_config import SpectrographConfig
from .training_set import draw_typical_stars

# (Teff, log g, [M/H])
_TEMPLATE_LABELS = np.array(
    [
        (35000, 3.7, 0), (19000, 3.6, 0), (12000, 2.2, 0), (9500, 4, 0), (7600, 4, 0),
        (6600, 4, 0), (6100, 4, -2), (5700, 4.3, 0), (5700, 1.5, 0), (5000, 2, -1.7),
        (4800, 2.6, 0), (4500, 4.6, 0), (4100, 1.5, 0), (3700, 4.7, 0), (3500, 0.8, 0),
        (3100, 0.4, 0), (3000, 5.1, 0),
    ]
)  # fmt: skip

_MAX_OFFSET_NM = 3.0
_MAX_STRETCH_NM = 1.5
_STRETCH_PENALTY = 0.04  # the fraction of its score that a trial loses at a stretch of 1 nm
_STRETCH_RIDGE = 0.03  # keeps the refinement of the stretch finite if one segment dominates
_LAG_STEP_IN_LINE_WIDTHS = 0.45
_MAX_LAG_STEP_NM = 1

# The length of a segment is about the larger of these two.
_SEGMENT_LENGTH_NM = 70
_SEGMENT_LENGTH_IN_LINE_WIDTHS = 45
_NM_PER_CONTINUUM_DEGREE = 18
_MIN_BINS_PER_CONTINUUM_DEGREE = 5

# The total score that 2% of pure noise exceeds is the base plus a term for each segment, in units
# of the noise variance.
_NOISE_SCORE_BASE = 10
_NOISE_SCORE_PER_SEGMENT = 5
_CERTAIN_DETECTION_FACTOR = 4  # lines above this multiple of the noise score are always detected
_FLOAT32_SUM_ERROR = 1e-6  # relative


class _Segment(NamedTuple):
    """A range of bins that is correlated separately, so that it can choose its best template."""

    bins: slice
    # (lags * templates, bins): the templates without their continua, each with a norm of 1.
    templates: Array
    # (lags * templates,): their squared norms before that normalization.
    line_power: Array
    # (degree + 1, bins): orthonormal polynomials.
    continuum_basis: Array


class ShiftEstimator:
    """Measures the shifts of spectra on the bins of `config`.

    Each segment is scored at evenly spaced displacements, the lags. Those scores are summed for a
    grid of trial shifts, and the best trial is refined.
    """

    def __init__(self, config: SpectrographConfig) -> None:
        self._lag_step = min(_LAG_STEP_IN_LINE_WIDTHS * config.line_width, _MAX_LAG_STEP_NM)
        max_lag_index = int((_MAX_OFFSET_NM + _MAX_STRETCH_NM / 2) / self._lag_step) + 1
        self._lags = self._lag_step * np.arange(-max_lag_index, max_lag_index + 1)

        labels = _TEMPLATE_LABELS.copy()
        labels[:, 0] = np.log(labels[:, 0])
        log_templates = np.log(draw_typical_stars(config, labels, self._lags))
        self._segments = [
            _build_segment(config.nm, log_templates, bins) for bins in _split_into_segments(config)
        ]
        self._stretch_weights = np.array(
            [config.stretch_weights[segment.bins].mean() for segment in self._segments]
        )
        line_power = np.sum([segment.line_power for segment in self._segments], axis=0)
        self._typical_line_power = np.median(line_power)

        self._trial_shifts = self._build_trial_shifts()
        self._trial_weights = self._build_trial_weights()

    def _build_trial_shifts(self) -> Array:
        """Return the (trials, 2) offsets and stretches to search."""
        max_stretch = _MAX_STRETCH_NM if len(self._segments) > 1 else 0
        offsets, stretches = np.meshgrid(
            self._lags[abs(self._lags) <= _MAX_OFFSET_NM],
            self._lags[abs(self._lags) <= max_stretch],
        )
        return np.column_stack([offsets.ravel(), stretches.ravel()])

    def _build_trial_weights(self) -> Array:
        """Return the (trials, segments * lags) matrix that sums the scores for each trial.

        It interpolates each segment's scores linearly at that segment's displacement.
        """
        offset, stretch = self._trial_shifts.T[:, :, None]
        displacements = offset + stretch * self._stretch_weights
        weights = (1 - abs(displacements[:, :, None] - self._lags) / self._lag_step).clip(0)
        weights *= 1 - _STRETCH_PENALTY * stretch[:, :, None] ** 2
        return weights.reshape(len(weights), -1).astype(np.float32)

    def estimate(self, flux: Array) -> tuple[Array, Array]:
        """Return the (rows, 2) offsets and stretches of `flux`, and the (rows,) flags.

        `flux` has the shape (rows, bins), with NaN in gaps. A row is flagged if it has no lines.
        """
        # The square root makes photon noise uniform.
        sqrt_flux = np.sqrt(np.maximum(_interpolate_gaps(flux), 0)).T
        scores = self._compute_scores(sqrt_flux)
        trial_scores = scores.reshape(-1, len(flux)).T @ self._trial_weights.T
        best_trials = self._trial_shifts[trial_scores.argmax(axis=1)]
        shifts, peak_scores = self._refine_shifts(best_trials, scores)
        return shifts, self._flag_missing_lines(sqrt_flux, peak_scores)

    def _compute_scores(self, sqrt_flux: Array) -> Array:
        """Return the best template's squared correlation, in shape (segments, lags, rows)."""
        _, row_count = sqrt_flux.shape
        lag_count = len(self._lags)
        best_correlations = np.empty((len(self._segments), lag_count, row_count), np.float32)
        for index, segment in enumerate(self._segments):
            correlations = segment.templates @ sqrt_flux[segment.bins]
            correlations.reshape(lag_count, -1, row_count).max(axis=1, out=best_correlations[index])
        return best_correlations.clip(0) ** 2

    def _refine_shifts(self, shifts: Array, scores: Array) -> tuple[Array, Array]:
        """Return `shifts` after one Newton step, and the (segments, rows) scores at `shifts`.

        A parabola through three scores gives a correction for each segment. A straight line,
        weighted by the parabolas' curvatures, turns those into an offset and a stretch.
        """
        offset, stretch = shifts.T
        stretch_weights = self._stretch_weights[:, None]
        position = (offset + stretch * stretch_weights - self._lags[0]) / self._lag_step
        nearest_lag = position.round().astype(int).clip(1, len(self._lags) - 2)
        neighbouring_lags = nearest_lag[:, None] + np.array([[-1], [0], [1]])
        below, peak, above = np.take_along_axis(scores, neighbouring_lags, axis=1).swapaxes(0, 1)
        curvature = (2 * peak - below - above).clip(1e-20).astype(float)
        vertex = (above - below) / (2 * curvature) + nearest_lag
        correction = (vertex - position).clip(-1, 1) * self._lag_step

        weight = curvature / curvature.sum(axis=0)
        centroid = (weight * stretch_weights).sum(axis=0)
        deviation = stretch_weights - centroid
        variance = (weight * deviation**2).sum(axis=0)
        stretch_step = (weight * deviation * correction).sum(axis=0) / (variance + _STRETCH_RIDGE)
        offset_step = (weight * correction).sum(axis=0) - stretch_step * centroid
        return shifts + np.column_stack([offset_step, stretch_step]), peak

    def _flag_missing_lines(self, sqrt_flux: Array, peak_scores: Array) -> Array:
        """Return the flags for the rows whose `peak_scores` are no higher than those of noise.

        Such a row is UNFAMILIAR if a typical star's lines would have been detected at its noise
        level, and AMBIGUOUS otherwise. With too few bins for the test, no row is flagged.
        """
        bin_count, row_count = sqrt_flux.shape
        segment_count = len(self._segments)
        significance = np.zeros(row_count)
        relative_variance = np.zeros(row_count)
        for peak_score, segment in zip(peak_scores, self._segments, strict=True):
            values = sqrt_flux[segment.bins]
            total_power = np.einsum("ij,ij->j", values, values) + 1e-20
            continuum_power = np.sum((segment.continuum_basis @ values) ** 2, axis=0)
            residual_power = np.maximum(
                total_power - continuum_power, _FLOAT32_SUM_ERROR * total_power
            )
            significance += (
                peak_score / residual_power * (len(values) - len(segment.continuum_basis))
            )
            # The flux has 4 times the relative variance of its square root.
            relative_variance += 4 * residual_power / total_power / segment_count

        noise_score = _NOISE_SCORE_BASE + _NOISE_SCORE_PER_SEGMENT * segment_count
        certain_score = _CERTAIN_DETECTION_FACTOR * noise_score
        continuum_term_count = sum(len(segment.continuum_basis) for segment in self._segments)
        has_enough_bins = bin_count - continuum_term_count > certain_score
        has_no_lines = has_enough_bins & (significance < noise_score)
        are_lines_detectable = self._typical_line_power > certain_score * relative_variance
        flags = np.where(are_lines_detectable, Flag.UNFAMILIAR, Flag.AMBIGUOUS)
        return np.where(has_no_lines, flags, 0).astype(np.int32)


def _split_into_segments(config: SpectrographConfig) -> list[slice]:
    """Return consecutive slices of the used bins, of nearly equal size."""
    length_nm = max(_SEGMENT_LENGTH_NM, _SEGMENT_LENGTH_IN_LINE_WIDTHS * config.line_width)
    segment_count = max(round(np.ptp(config.nm) / length_nm), 1)
    segments = np.array_split(np.arange(len(config.nm)), segment_count)
    return [slice(indices[0], indices[-1] + 1) for indices in segments]


def _build_segment(nm: Array, log_templates: Array, bins: slice) -> _Segment:
    """Return the segment of `log_templates`, which are ln flux at `nm`, for these `bins`."""
    nm = nm[bins]
    log_templates = log_templates[:, bins]
    max_degree = len(nm) // _MIN_BINS_PER_CONTINUUM_DEGREE
    degree = min(int(np.ptp(nm) / _NM_PER_CONTINUUM_DEGREE), max_degree) + 1
    scaled_nm = np.interp(nm, (nm[0], nm[-1]), (-1, 1))
    basis = np.linalg.qr(legendre.legvander(scaled_nm, degree)).Q
    lines = log_templates - log_templates @ basis @ basis.T
    return _Segment(
        bins=bins,
        templates=(lines / np.linalg.norm(lines, axis=1, keepdims=True)).astype(np.float32),
        line_power=np.vecdot(lines, lines),
        continuum_basis=np.ascontiguousarray(basis.T, np.float32),
    )


def _interpolate_gaps(flux: Array) -> Array:
    """Return `flux` with straight lines in place of NaN, since those correlate with no template.

    A gap at an end of a row takes the nearest value, and a row without values becomes 0.
    """
    rows = np.flatnonzero(np.isnan(flux.sum(axis=1)))
    if not len(rows):
        return flux
    values = flux[rows]
    is_valid = np.isfinite(values)
    index = np.arange(flux.shape[1], dtype=np.int16)  # int16 keeps the arithmetic in float32
    previous_index = np.maximum.accumulate(np.where(is_valid, index, 0), axis=1)
    reversed_indices = np.where(is_valid, index, index[-1])[:, ::-1]
    next_index = np.minimum.accumulate(reversed_indices, axis=1)[:, ::-1]
    previous_value = np.take_along_axis(values, previous_index, axis=1)
    next_value = np.take_along_axis(values, next_index, axis=1)

    gap_length = np.maximum(next_index - previous_index, 1)
    line = previous_value + (next_value - previous_value) * (index - previous_index) / gap_length
    nearest_value = np.fmax(previous_value, next_value)  # at an end, one of the two is NaN
    interpolated = flux.copy()
    interpolated[rows] = np.nan_to_num(np.where(np.isnan(line), nearest_value, line))
    return interpolated
