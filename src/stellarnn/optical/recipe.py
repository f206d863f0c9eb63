"""The recipe of an optical model, which is trained on first use for each spectrograph."""

from dataclasses import replace

import numpy as np

from .._utils.progress import Progress
from .._utils.threads import use_serial_blas
from ..model.inputs import SpectralInput
from ..model.model import Model
from ..model.targets import Target
from ..nn import Schedule
from ..spectra.units import F_LAMBDA
from ..training.batch import concatenate_rows
from ..training.pipeline import fit
from ..training.recipe import (
    CalibrationData,
    DetectorData,
    ErrorFloor,
    ExampleSource,
    Hyperparameters,
    Recipe,
    SystematicErrors,
    TrainingData,
)
from .spectrograph_config import SpectrographConfig
from .training_set import TrainingSetSimulator

_ATMOSPHERIC_TARGETS = (
    Target("teff", "K", is_log=True),
    Target("logg", "", is_log=False),
    Target("mh", "", is_log=False),
)
_REDDENING_TARGET = Target("ebv", "", is_log=False).mark_non_negative()
# The published labels of real stars scatter this much more than those of simulated ones.
_SYSTEMATIC_ERRORS = SystematicErrors(
    floors={
        "teff": ErrorFloor(0.019, is_relative=True),
        "logg": ErrorFloor(0.23),
        "mh": ErrorFloor(0.12),
        "ebv": ErrorFloor(0.02),
    },
    scale=1.3,
    uses_single_error_scale=True,  # the model measures the noise in the spectrum itself
)
_HYPERPARAMETERS = Hyperparameters(
    hidden_sizes=(64,) * 4,
    member_count=2,
    schedule=Schedule(epochs=120, learning_rate=0.02, batch_size=256, shrinkage=2),
    component_count=64,
    whitening=0.3,
    detector_hidden_sizes=(96, 64),
    detector_schedule=Schedule(epochs=20, learning_rate=0.005, batch_size=256, shrinkage=2),
    precision="bfloat16",
)
_SEED = 0
_TRAINING_STAR_COUNT = 20_000
_HELD_OUT_STAR_COUNT = 4000
_OUTLIER_COUNT = 12_000
# The principal components are fitted to every fifth training star, and to some white dwarfs.
_NOISELESS_STRIDE = 5
_NOISELESS_WHITE_DWARF_COUNT = 300


def train_model(config: SpectrographConfig, progress: Progress) -> Model:
    """Train the model for `config`. The same configuration always gives the same model."""
    simulator = TrainingSetSimulator(config)
    with use_serial_blas():  # the simulator is already multithreaded
        return fit(_build_recipe(simulator), _SEED, progress=progress)


def _build_recipe(simulator: TrainingSetSimulator) -> Recipe:
    """Simulate the stars and outliers, and return the recipe."""
    config = simulator.config
    rng = np.random.default_rng(_SEED)
    stars = simulator.simulate_stars(_TRAINING_STAR_COUNT, stream=0)
    held_out = simulator.simulate_stars(_HELD_OUT_STAR_COUNT, stream=1)
    held_out = held_out.augment([simulator.simulate_detector], rng)

    white_dwarfs = simulator.simulate_white_dwarfs(_NOISELESS_WHITE_DWARF_COUNT, rng)
    noiseless = concatenate_rows([stars.rows.take(np.s_[::_NOISELESS_STRIDE]), white_dwarfs])
    training = TrainingData(
        sources=[ExampleSource(lambda _version: stars, [simulator.simulate_detector])],
        version_count=8,
        noiseless=simulator.apply_response(noiseless, rng),
    )
    detector = DetectorData(
        inliers=simulator.simulate_detector(stars.rows, rng),
        outliers=simulator.simulate_outliers(_OUTLIER_COUNT, stream=2),
        held_out_inliers=held_out.rows,
        false_alarm_rate=0.015,
    )

    # Without a flux calibration the continuum is ignored, and so the reddening is unknown.
    any_continuum = config.calibration_error is None
    targets = _ATMOSPHERIC_TARGETS if any_continuum else (*_ATMOSPHERIC_TARGETS, _REDDENING_TARGET)
    return Recipe(
        input=SpectralInput(
            config.all_nm, str(F_LAMBDA), config.used_indices, any_continuum=any_continuum
        ),
        outputs=targets,
        noise_groups={"flux": 1},
        ignored_shapes=simulator.legendre_basis if any_continuum else None,
        training=training,
        detector=detector,
        calibration=CalibrationData(
            held_out=held_out.take(np.s_[0::2]), test=held_out.take(np.s_[1::2])
        ),
        systematic_errors=_SYSTEMATIC_ERRORS,
        hyperparameters=_choose_hyperparameters(config),
        description=(
            f"Optical spectra of {config.start:g} to {config.stop:g} nm with a FWHM of "
            f"{config.fwhm:g} nm, at rest and in air. The scores are on simulated stars."
        ),
    )


def _choose_hyperparameters(config: SpectrographConfig) -> Hyperparameters:
    """Limit the components for a short spectrum, so that their residual still shows the noise."""
    degrees_of_freedom = len(config.nm) - config.continuum_degree
    component_count = min(_HYPERPARAMETERS.component_count, degrees_of_freedom * 2 // 3)
    return replace(_HYPERPARAMETERS, component_count=component_count)
