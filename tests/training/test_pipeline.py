"""`fit` applies everything that a recipe specifies."""

from dataclasses import replace

import numpy as np
import pytest
from support import make_toy_spectra
from training_helpers import make_toy_rows

from stellarnn.model.inputs import SpectralInput
from stellarnn.model.targets import Classes, Target
from stellarnn.nn import Schedule
from stellarnn.training.batch import Batch
from stellarnn.training.outlier_classes import label_outliers
from stellarnn.training.pipeline import fit
from stellarnn.training.recipe import (
    CalibrationData,
    DetectorData,
    ErrorFloor,
    ExampleSource,
    FixedTemperature,
    Hyperparameters,
    Recipe,
    SystematicErrors,
    TrainingData,
)

STARS = make_toy_spectra(100)
ROWS = make_toy_rows(100)


def build_recipe(outputs, labels):
    examples = Batch(ROWS, labels)
    noise = np.random.default_rng(0).normal(1, 1, ROWS.values.shape)
    return Recipe(
        input=SpectralInput(STARS.grid.nm, "Jy", np.arange(40)),
        outputs=outputs,
        noise_groups={"flux": 1},
        training=TrainingData(sources=[ExampleSource(lambda _: examples)], version_count=1),
        detector=DetectorData(
            inliers=ROWS, outliers=label_outliers(noise, "noise"), held_out_inliers=ROWS
        ),
        calibration=CalibrationData(held_out=examples, test=examples),
        hyperparameters=Hyperparameters(
            hidden_sizes=(8,),
            member_count=1,
            schedule=Schedule(2),
            component_count=5,
            whitening=0.3,
            detector_hidden_sizes=(8,),
            detector_schedule=Schedule(1),
        ),
        description="A note",
        extra_scores={"trained_on": 100},
    )


def test_fit_systematic_errors_widen_errors_but_not_scores():
    recipe = build_recipe((Target("depth", "", False),), np.asarray(STARS.meta["depth"])[:, None])
    systematic_errors = SystematicErrors(floors={"depth": ErrorFloor(0.1, True)}, scale=2)
    baseline = fit(recipe, seed=0)
    widened = fit(replace(recipe, systematic_errors=systematic_errors), seed=0)
    [baseline_target] = baseline.targets
    [target] = widened.targets
    assert target.error_floor == pytest.approx(0.1 * target.offset)
    assert target.error_scales == pytest.approx(2 * np.array(baseline_target.error_scales))
    assert widened.scores == baseline.scores
    assert widened.scores["trained_on"] == 100


def test_fit_fixed_temperature_stored_with_description_and_scores():
    one_hot = np.asarray(STARS.meta["kind"])[:, None] == ["blue", "red"]
    recipe = build_recipe(Classes(("blue", "red")), one_hot.astype(float))
    model = fit(replace(recipe, calibration=FixedTemperature(1.7)), seed=0)
    assert model.classes.temperature == 1.7
    assert model.description == "A note"
    assert model.scores == {"trained_on": 100}
