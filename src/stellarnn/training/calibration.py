"""Calibrating a model's errors or probabilities on held-out stars."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from scipy.optimize import minimize, minimize_scalar
from scipy.special import expit

from .._core.infer.estimate import NOISE_LEVELS
from .._utils.validation import Array
from ..model.model import Model
from ..model.targets import ONE_SIGMA, TAIL_PROBABILITIES, Target
from .batch import Batch
from .preprocessing import compute_relative_noise
from .recipe import ErrorFloor, SystematicErrors
from .scoring import compare_with_labels

_MIN_ERROR_SCALE = 0.2
_MAX_EXPLAINED_FRACTION = 0.85  # of the typical residual, by the errors of the labels
_MIN_STARS_OUTSIDE_INTERVAL = 5  # for the width of that interval to count as measured

_MIN_STARS_FOR_NOISE_SCALES = 3000
_SMOOTHNESS_PENALTY = 100  # on the squared differences of ln scale between noise levels
_LOSS_CORNER_WIDTH = 0.02  # in ln scale
# The candidates for a typical star's variance from noise, relative to the committee's variance.
# All are positive, so that larger input errors always widen the stated ones.
_NOISE_VARIANCE_RATIOS = np.geomspace(0.02, 20, 16)

_PROBABILITY_FLOOR = 1e-6
_LOG_INVERSE_TEMPERATURE_BOUNDS = (-2, 1)


def calibrate_model(model: Model, batches: Sequence[Batch]) -> Model:
    """Return `model` with errors or probabilities that match the labels of `batches`.

    The last batch with errors sets the error scale for input with errors, and the last without
    them the scale for other input. The first batch sets the tails, or a classifier's temperature.
    """
    if model.classes:
        return set_temperature(model, fit_temperature([(model, batches[0])]))
    for batch in batches:
        model = _fit_error_scales(model, batch)
    return _fit_tails(model, batches[0])


def _fit_error_scales(model: Model, batch: Batch) -> Model:
    """Rescale the errors for input like `batch`, so that they cover 68% of its labels."""
    has_errors = batch.rows.errors is not None
    if has_errors:
        # The noise scales are refitted below, so they must not affect the errors that are measured.
        targets = [replace(target, noise_scales=()) for target in model.targets]
        model = replace(model, targets=tuple(targets))
    noise = compute_relative_noise(model, batch.rows)
    all_required_scales = _compute_required_scales(model, batch)

    targets = []
    for target, required_scales in zip(model.targets, all_required_scales.T, strict=True):
        scale = max(_compute_one_sigma_quantile(required_scales, default=1), _MIN_ERROR_SCALE)
        scale_without_errors, scale_with_errors = target.error_scales
        noise_scales = target.noise_scales
        if has_errors:
            scale_with_errors *= scale
            noise_scales = _fit_noise_scales(required_scales / scale, noise)
        else:
            scale_without_errors *= scale
        error_scales = (scale_without_errors, scale_with_errors)
        targets.append(replace(target, error_scales=error_scales, noise_scales=noise_scales))
    return replace(model, targets=tuple(targets))


def _compute_required_scales(model: Model, batch: Batch) -> Array:
    """Return the factor by which each error would just cover its label: (stars, targets)."""
    comparison = compare_with_labels(model, batch)
    residuals = comparison.absolute_residuals
    with np.errstate(divide="ignore", invalid="ignore"):
        # Label errors are often overstated, so they are reduced if they would explain too much.
        label_error_scales = [
            min(_MAX_EXPLAINED_FRACTION * _compute_one_sigma_quantile(ratios, default=np.inf), 1)
            for ratios in (residuals / comparison.label_errors).T
        ]
        label_errors = comparison.label_errors * label_error_scales
        unexplained_variance = (residuals**2 - label_errors**2).clip(0)
        return np.sqrt(unexplained_variance) / comparison.errors


def _compute_one_sigma_quantile(values: Array, default: float) -> float:
    """Return the 68th percentile of the finite `values`, or `default` if there are none.

    The rank is that of conformal prediction, which gives the right coverage for any sample size.
    """
    finite_values = np.sort(values[np.isfinite(values)])
    if len(finite_values) == 0:
        return default
    rank = min(math.ceil((len(finite_values) + 1) * ONE_SIGMA), len(finite_values))
    return float(finite_values[rank - 1])


def _fit_noise_scales(required_scales: Array, noise: Array) -> tuple[float, ...]:
    """Return an error scale for each of `NOISE_LEVELS`, or () if there are too few stars.

    The residuals of faint and bright stars have different distributions, so one scale would not
    cover both equally. This is a quantile regression of ln `required_scales` on ln `noise`, both of
    shape (stars,). A penalty makes a level with few stars follow its neighbours.
    """
    is_used = (required_scales > 0) & (noise > 0)
    if is_used.sum() < _MIN_STARS_FOR_NOISE_SCALES:
        return ()
    log_noise = np.log(noise[is_used])
    level_count = len(NOISE_LEVELS)
    # Shape (levels, stars): the weights that interpolate linearly between the levels.
    interpolation = np.array(
        [np.interp(log_noise, np.log(NOISE_LEVELS), one_hot) for one_hot in np.eye(level_count)]
    )
    log_required = np.log(required_scales[is_used])
    # Stars that require a scale of 0 are always covered, so the others need a lower quantile.
    labelled_count = np.isfinite(required_scales[noise > 0]).sum()
    quantile = 1 - (1 - ONE_SIGMA) * labelled_count / is_used.sum()

    def compute_loss_and_gradient(log_scales: Array) -> tuple[float, Array]:
        """Return the quantile loss, with its corner rounded, plus the penalty."""
        excess = (log_required - log_scales @ interpolation) / _LOSS_CORNER_WIDTH
        loss = _LOSS_CORNER_WIDTH * np.sum(np.logaddexp(0, -excess) + quantile * excess)
        loss_gradient = interpolation @ (expit(-excess) - quantile)
        differences = np.diff(log_scales)
        penalty = _SMOOTHNESS_PENALTY * differences @ differences / 2
        penalty_gradient = -_SMOOTHNESS_PENALTY * np.diff(differences, prepend=0, append=0)
        return loss + penalty, loss_gradient + penalty_gradient

    solution = minimize(compute_loss_and_gradient, np.zeros(level_count), jac=True)
    return tuple(np.exp(solution.x).tolist())


def _fit_tails(model: Model, batch: Batch) -> Model:
    """Measure each target's `tails`, for the probabilities at which `batch` has enough stars."""
    all_residuals = compare_with_labels(model, batch).normalized_residuals
    targets = []
    for target, residuals in zip(model.targets, all_residuals.T, strict=True):
        known_residuals = residuals[np.isfinite(residuals)]
        probabilities = [
            probability
            for probability in TAIL_PROBABILITIES
            if (1 - probability) * len(known_residuals) >= _MIN_STARS_OUTSIDE_INTERVAL
        ]
        tails = []
        if probabilities:
            tails = np.quantile(known_residuals, probabilities, method="weibull").clip(1).tolist()
        targets.append(replace(target, tails=tuple(tails)))
    return replace(model, targets=tuple(targets))


def fit_noise_gains(model: Model, batch: Batch) -> Model:
    """Set each `Target.noise_gain`, by which the input's relative noise adds to the error."""
    comparison = compare_with_labels(model, batch)
    all_residuals = comparison.absolute_residuals
    noise = compute_relative_noise(model, batch.rows)
    targets = []
    for index, target in enumerate(model.targets):
        residuals = all_residuals[:, index]
        errors = comparison.errors[:, index]
        if target.is_log:
            residuals = residuals / comparison.estimates[:, index]
            errors = errors / comparison.estimates[:, index]
        is_used = np.isfinite(residuals) & (noise > 0)
        gain = _select_noise_gain(residuals[is_used], errors[is_used], noise[is_used])
        targets.append(replace(target, noise_gain=gain))
    return replace(model, targets=tuple(targets))


def _select_noise_gain(residuals: Array, errors: Array, noise: Array) -> float:
    """Return the candidate gain with the highest Laplace likelihood, at its best overall scale."""
    if len(residuals) == 0:
        return 0.0
    gains = np.sqrt(_NOISE_VARIANCE_RATIOS) * np.median(errors) / np.median(noise)
    total_errors = np.hypot(errors, np.outer(gains, noise))
    best_scales = np.mean(residuals / total_errors, axis=1)
    negative_log_likelihood = np.log(best_scales) + np.log(total_errors).mean(axis=1)
    return float(gains[negative_log_likelihood.argmin()])


def add_systematic_errors(model: Model, systematic_errors: SystematicErrors) -> Model:
    """Return the calibrated `model` with the floors and the scale of `systematic_errors`."""
    targets = [_widen_target_errors(target, systematic_errors) for target in model.targets]
    return replace(model, targets=tuple(targets))


def _widen_target_errors(target: Target, systematic_errors: SystematicErrors) -> Target:
    floor = systematic_errors.floors.get(target.name, ErrorFloor(0))
    error_floor = floor.size
    if floor.is_relative and not target.is_log:
        error_floor *= target.offset

    scale_without_errors, scale_with_errors = target.error_scales
    if systematic_errors.uses_single_error_scale:
        scale_with_errors = scale_without_errors
    factor = systematic_errors.scale
    error_scales = (factor * scale_without_errors, factor * scale_with_errors)
    return replace(target, error_floor=error_floor, error_scales=error_scales)


def set_temperature(model: Model, temperature: float) -> Model:
    """Return a copy of a classifier whose logits are divided by `temperature`."""
    assert model.classes is not None
    return replace(model, classes=replace(model.classes, temperature=temperature))


def fit_temperature(folds: Sequence[tuple[Model, Batch]], prior_weight: float = 1) -> float:
    """Return the temperature with the lowest total log loss (Guo et al. 2017).

    Each of `folds` is a classifier and stars that it was not trained on. A weak prior towards 1, of
    strength `prior_weight`, keeps the temperature finite if no star is misclassified.
    """

    def compute_loss(log_inverse_temperature: float) -> float:
        temperature = math.exp(-log_inverse_temperature)
        log_loss = sum(
            _compute_log_loss(set_temperature(model, temperature), batch) for model, batch in folds
        )
        return log_loss + prior_weight * log_inverse_temperature**2

    solution = minimize_scalar(
        compute_loss, bounds=_LOG_INVERSE_TEMPERATURE_BOUNDS, options={"xatol": 0.01}
    )
    return math.exp(-solution.x)


def _compute_log_loss(model: Model, batch: Batch) -> float:
    """Return the weighted sum over the rows of −ln(the probability of the row's labels)."""
    probabilities, _, _ = model.predict_rows(batch.rows)
    likelihood = (probabilities * batch.labels).sum(axis=1)
    weight = 1 if batch.weight is None else batch.weight.reshape(len(likelihood), -1)[:, 0]
    return float(np.nansum(-np.log(likelihood + _PROBABILITY_FLOOR) * weight))
