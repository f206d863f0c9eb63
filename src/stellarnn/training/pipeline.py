"""`fit`: the stages that turn a recipe into a calibrated model."""

from collections.abc import Callable
from dataclasses import dataclass, replace

import numpy as np

from .._utils.progress import Progress, ignore_progress, scale_progress
from .._utils.threads import use_serial_blas
from ..model.feature_layout import FeatureLayout
from ..model.model import Model
from ..model.novelty import NoveltyDetector
from ..model.preprocessing import Step
from ..model.targets import Classes, Target
from .augmentation import normalize_flux
from .auxiliary_check import fit_auxiliary_check
from .batch import Batch
from .calibration import add_systematic_errors, calibrate_model, fit_noise_gains, set_temperature
from .committee import fit_committee, fit_target_ranges
from .decoder import fit_decoder
from .imputer import fit_imputer
from .novelty import fit_novelty_detector
from .preprocessing import compute_features, compute_relative_noise, fit_preprocessing
from .recipe import CalibrationData, FixedTemperature, Recipe
from .reliability import fit_ambiguity_classifier, fit_label_support
from .scoring import compute_test_scores

_COMMITTEE_PROGRESS_FRACTION = 0.9
# The decoder is fitted to the rows whose relative noise is at most `_MAX_DECODER_NOISE`, but at
# least to the least noisy `_MIN_DECODER_FRACTION` of the rows.
_MAX_DECODER_NOISE = 0.03
_MIN_DECODER_FRACTION = 0.4


@dataclass(frozen=True)
class _FitContext:
    """The arguments of `fit`, and `examples`, which is version 0 of the training set."""

    recipe: Recipe
    examples: Batch
    seed: int
    threads: int | None

    @property
    def calibration(self) -> CalibrationData:
        """The calibration data, for the stages that run only if the recipe has some."""
        assert isinstance(self.recipe.calibration, CalibrationData)
        return self.recipe.calibration


type _Stage = Callable[[Model, _FitContext], Model]


def fit(
    recipe: Recipe, seed: int, threads: int | None = None, progress: Progress = ignore_progress
) -> Model:
    """Train, calibrate and score the model that `recipe` specifies.

    The result depends on `seed`, but not on `threads`, the maximum number of threads.
    """
    with use_serial_blas():
        context = _FitContext(recipe, recipe.training.draw_examples(0, seed), seed, threads)
        model = _fit_base_model(context, scale_progress(progress, 0, _COMMITTEE_PROGRESS_FRACTION))
        for stage in _list_stages(recipe):
            model = stage(model, context)
    progress(1, 1)
    return model


def _list_stages(recipe: Recipe) -> list[_Stage]:
    """Return the stages that complete the base model, in order."""
    if isinstance(recipe.calibration, FixedTemperature):
        return [_add_decoder, _apply_fixed_temperature]
    if isinstance(recipe.outputs, Classes):
        return [_add_decoder, _calibrate_and_score, _add_auxiliary_check]
    return [
        _add_label_support,
        _add_decoder,
        _add_noise_gains,
        _calibrate_and_score,
        _add_ambiguity_classifier,
        _add_auxiliary_check,
        _add_systematic_errors,
    ]


def _fit_base_model(context: _FitContext, progress: Progress) -> Model:
    """Fit the parts that a model needs to predict: steps, committee, detector and imputer."""
    recipe = context.recipe
    examples = context.examples
    steps = fit_preprocessing(
        recipe.input,
        examples.rows,
        noise_groups=recipe.noise_groups,
        component_count=recipe.hyperparameters.component_count,
        whitening=recipe.hyperparameters.whitening,
        residual_rank=recipe.hyperparameters.residual_rank,
        ignored_shapes=recipe.ignored_shapes,
        noiseless=recipe.training.noiseless,
    )
    weights, label_scaling = fit_committee(
        recipe, steps, examples, context.seed, context.threads, progress
    )
    if isinstance(recipe.outputs, Classes):
        classes = recipe.outputs
        targets: tuple[Target, ...] = ()
    else:
        classes = None
        targets = fit_target_ranges(recipe.outputs, examples, label_scaling)
    sample_count = sum(block.width for block in recipe.input.blocks if not block.is_context)
    return Model(
        input=recipe.input,
        steps=steps,
        committee=weights,
        targets=targets,
        classes=classes,
        novelty=_fit_detector(recipe, steps, context.seed),
        imputer=fit_imputer(examples.rows.values[:, :sample_count], context.seed),
        seed=context.seed,
        scores=dict(recipe.extra_scores),
        description=recipe.description,
    )


def _fit_detector(recipe: Recipe, steps: tuple[Step, ...], seed: int) -> NoveltyDetector:
    """Fit the novelty detector. It is binary, so the outliers of all classes are pooled here."""
    data = recipe.detector
    inlier_features = []
    outlier_features = []
    for batch in data.iter_batches():
        inlier_features.append(compute_features(steps, batch.inliers))
        outlier_features.append(compute_features(steps, batch.outliers.rows))
        del batch  # frees it before the next one is simulated
    return fit_novelty_detector(
        inliers=np.concatenate(inlier_features),
        outliers=np.concatenate(outlier_features),
        held_out_inliers=compute_features(steps, data.held_out_inliers),
        layout=FeatureLayout.from_steps(steps, recipe.input.column_count),
        hidden_sizes=recipe.hyperparameters.detector_hidden_sizes,
        schedule=recipe.hyperparameters.detector_schedule,
        seed=seed,
        precision=recipe.hyperparameters.precision,
        false_alarm_rate=data.false_alarm_rate,
    )


def _add_label_support(model: Model, context: _FitContext) -> Model:
    return fit_label_support(model, context.examples, context.calibration.held_out)


def _add_decoder(model: Model, context: _FitContext) -> Model:
    """Fit the decoder to the noiseless rows, or else to the least noisy training examples."""
    rows = context.recipe.training.noiseless
    if rows is None:
        noise = compute_relative_noise(model, context.examples.rows)
        max_noise = max(_MAX_DECODER_NOISE, np.quantile(noise, _MIN_DECODER_FRACTION))
        rows = context.examples.rows.take(noise <= max_noise)
    flux = normalize_flux(rows.values[:, : model.input.blocks[0].width])
    estimates, _, _ = model.predict_rows(rows, context.threads)
    return replace(model, decoder=fit_decoder(estimates, flux, model.input.axis, context.seed))


def _add_noise_gains(model: Model, context: _FitContext) -> Model:
    """Let the input's errors widen the stated errors, unless the committee accounts for them."""
    if context.recipe.uses_error_features:
        return model
    data = context.calibration
    return fit_noise_gains(model, data.noise_gain_examples or data.held_out)


def _calibrate_and_score(model: Model, context: _FitContext) -> Model:
    """Score a calibration that has not seen the test stars, and then recalibrate if requested."""
    data = context.calibration
    calibrated = calibrate_model(model, [data.held_out])
    scores = compute_test_scores(calibrated, data.test)
    if data.recalibration:
        calibrated = calibrate_model(model, data.recalibration)
    return replace(calibrated, scores=scores | model.scores)


def _apply_fixed_temperature(model: Model, context: _FitContext) -> Model:
    assert isinstance(context.recipe.calibration, FixedTemperature)
    return set_temperature(model, context.recipe.calibration.temperature)


def _add_ambiguity_classifier(model: Model, context: _FitContext) -> Model:
    data = context.calibration
    examples = data.ambiguity_examples or context.examples
    return fit_ambiguity_classifier(
        model, examples, data.held_out.rows, data.max_ambiguous_fraction
    )


def _add_auxiliary_check(model: Model, context: _FitContext) -> Model:
    held_out = context.recipe.detector.held_out_inliers
    return fit_auxiliary_check(model, context.examples.rows, held_out)


def _add_systematic_errors(model: Model, context: _FitContext) -> Model:
    return add_systematic_errors(model, context.recipe.systematic_errors)
