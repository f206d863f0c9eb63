"""The recipe of the models that `diva.estimate` uses."""

import json
from enum import IntEnum
from functools import partial
from typing import NamedTuple

import numpy as np
from numpy.random import Generator

from .._utils.progress import Progress, ignore_progress
from .._utils.validation import Array, check_number, check_positive, check_seed
from ..model.inputs import InputArrays, InstrumentInput
from ..model.model import Model
from ..model.targets import Target
from ..nn import Schedule
from ..spectra.atmospheres import Atmospheres
from ..spectra.container import Spectra
from ..spectra.reddening import MAX_EBV
from ..synthetic.model_error import SYSTEMATIC_ERRORS, ModelError
from ..synthetic.priors import Prior, PriorSampler, as_prior_sampler, sample_grid_prior
from ..training.augmentation import (
    add_spikes,
    draw_log_uniform,
    select_noticeable_rows,
    shift_samples,
)
from ..training.batch import Batch, concatenate_rows
from ..training.outlier_classes import OutliersByClass, concatenate_outliers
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
from .features import EBV_COLUMN
from .instrument.coverage import crop_library
from .instrument.design import Instrument, check_frame_count, check_instrument
from .observations import get_input_blocks
from .training_set import TrainingSetSimulator

_TARGETS = (
    Target("teff", "K", is_log=True),
    Target("logg", "", is_log=False),
    Target("mh", "", is_log=False),
    Target("ebv", "", is_log=False).mark_non_negative(),
)
_FULL_EPOCHS_PER_UNIT_EFFORT = 100
_MAX_STARS_PER_EPOCH = 100_000
_MAX_VALUES_PER_EPOCH = 10_000_000
_MIN_EXCESS_EBV = 0.15  # above the prior's maximum, for a star that should be flagged
# The outlier detector also trains on noiseless examples, so that it does not flag noiseless stars.
_NOISELESS_FRACTION = 0.1


class _Stream(IntEnum):
    """The random stream of each simulated set. Inliers from a second prior use `value + 1`."""

    INLIERS = 0
    NON_STELLAR = 2
    HELD_OUT_INLIERS = 3
    CALIBRATION = 5
    TEST = 6
    TOO_RED = 7
    GALAXIES = 8
    AMBIGUITY = 9
    FIRST_EPOCH = 10
    DEFECTS = 1_000_000


class _SetSizes(NamedTuple):
    """The number of epochs, and of the stars in each epoch and among the detector's inliers."""

    epoch_count: int
    stars_per_epoch: int
    inlier_count: int


def train(
    instrument: Instrument | str | None = None,
    library: Spectra | None = None,
    prior: Prior = "field",
    *,
    model_error: bool | None = None,
    v_mags: tuple[float, float] | None = None,
    frames: int | None = None,
    effort: float = 1,
    seed: int = 0,
    progress: Progress = ignore_progress,
) -> Model:
    """Train a model for `stellarnn.diva.estimate`, on stars simulated afresh in each epoch.

    Parameters
    ----------
    instrument : `stellarnn.diva.Instrument` or str, optional
        An instrument, the name of a preset, or the path of a TOML file. The default is DIVA.
    library : `stellarnn.Spectra`, optional
        A grid of model atmospheres. The default is the built-in library.
    prior : {"field", "grid"}, astropy.table.Table or callable, default "field"
        The distribution of the training stars: a built-in one, a table of stars with the columns
        ``teff``, ``logg``, ``mh`` and ``ebv``, or a function ``prior(count, rng)`` that returns
        such a table. Stars outside the library are left out.
    model_error : bool, optional
        Whether the stars differ from their models as real ones do. The default is True, except for
        the prior ``"grid"``.
    v_mags : tuple of two floats, optional
        The brightest and the faintest V magnitude. The default is the instrument's range, which is
        8 to 15 for DIVA.
    frames : int, optional
        The number of frames that are summed. The default is the instrument's, 100 for DIVA.
    effort : float, default 1
        The length of training, up to 1000. An effort of 1 simulates ten million stars.
    seed : int, default 0
        The same seed gives the same model.
    progress : callable, optional
        Called as ``progress(done, total)`` during training.

    Returns
    -------
    `stellarnn.Model`
        A calibrated model of ``teff`` (K), ``logg``, ``mh`` and ``ebv``, scored on simulated stars.

    Raises
    ------
    ValueError
        If an argument is out of range, if the library does not cover the instrument's wavelengths,
        or if almost none of the prior's stars lie inside the library's grid.
    TypeError
        If an argument has the wrong type.
    """
    instrument = check_instrument(instrument)
    atmospheres = Atmospheres(crop_library(library, [instrument]))
    prior_sampler = as_prior_sampler(prior, atmospheres)
    prior_name = prior if isinstance(prior, str) else "own"
    if model_error is None:
        model_error = prior_name != "grid"
    simulator = TrainingSetSimulator(
        atmospheres=atmospheres,
        model_error=ModelError(atmospheres) if model_error else None,
        instrument=instrument,
        v_mags=_check_v_mags(v_mags, instrument),
        frame_count=check_frame_count(instrument.frames if frames is None else frames),
        seed=check_seed(seed),
    )
    effort = check_positive("effort", effort, 1000)
    return fit(_build_recipe(simulator, prior_sampler, prior_name, effort), seed, progress=progress)


def _check_v_mags(
    v_mags: tuple[float, float] | None, instrument: Instrument
) -> tuple[float, float]:
    """Return the V range. The default adds 3 mag at the instrument's bright end."""
    if v_mags is None:
        v_mags = (min(instrument.v_mags) - 3, max(instrument.v_mags))
    brightest, faintest = sorted(check_number("v_mags", v_mag, -10, 35) for v_mag in v_mags)
    return brightest, faintest


def _build_recipe(
    simulator: TrainingSetSimulator, prior: PriorSampler, prior_name: str, effort: float
) -> Recipe:
    """Simulate the detector's and the calibration's stars, and return the recipe."""
    instrument = simulator.instrument
    sizes = _choose_set_sizes(effort, instrument.pixel_count)
    held_out_count = sizes.stars_per_epoch // 2
    inlier_priors = [prior]
    if prior_name == "field":
        # Every model of the library is an inlier, even if such stars are rare in the field.
        inlier_priors.append(partial(sample_grid_prior, simulator.atmospheres))

    def simulate_epoch(epoch: int) -> Batch:
        return simulator.simulate_stars(prior, sizes.stars_per_epoch, _Stream.FIRST_EPOCH + epoch)

    detector = DetectorData(
        inliers=_simulate_inliers(simulator, inlier_priors, sizes.inlier_count, _Stream.INLIERS),
        outliers=_simulate_outliers(simulator, prior, sizes.inlier_count),
        held_out_inliers=_simulate_inliers(
            simulator, inlier_priors, held_out_count, _Stream.HELD_OUT_INLIERS
        ),
    )
    calibration = CalibrationData(
        held_out=simulator.simulate_stars(prior, held_out_count, _Stream.CALIBRATION),
        test=simulator.simulate_stars(prior, held_out_count, _Stream.TEST),
        ambiguity_examples=simulator.simulate_stars(
            prior, 2 * sizes.inlier_count, _Stream.AMBIGUITY
        ),
        max_ambiguous_fraction=0.06,
    )
    return Recipe(
        input=InstrumentInput(json.dumps(instrument.settings()), get_input_blocks(instrument)),
        outputs=_TARGETS,
        noise_groups={"dispi": 3, "bands": len(instrument.bands)},
        # Each epoch has new stars, which prevents overfitting, so there is no validation set.
        training=TrainingData(
            sources=[ExampleSource(simulate_epoch)], version_count=sizes.epoch_count
        ),
        detector=detector,
        calibration=calibration,
        systematic_errors=_get_systematic_errors(simulator),
        hyperparameters=_choose_hyperparameters(effort, sizes.epoch_count, instrument.pixel_count),
        description=_describe_model(simulator, prior_name),
    )


def _choose_set_sizes(effort: float, pixel_count: int) -> _SetSizes:
    """Split the stars of `effort` into epochs, which shrink for a low effort or a long DISPI."""
    epoch_fraction = min(max(5 * effort, 0.05), 1)
    stars_per_epoch = round(_MAX_STARS_PER_EPOCH * epoch_fraction)
    stars_per_epoch = min(stars_per_epoch, _MAX_VALUES_PER_EPOCH // pixel_count)
    total_star_count = _FULL_EPOCHS_PER_UNIT_EFFORT * effort * _MAX_STARS_PER_EPOCH
    return _SetSizes(
        epoch_count=max(round(total_star_count / stars_per_epoch), 2),
        stars_per_epoch=stars_per_epoch,
        inlier_count=round(2 * stars_per_epoch * max(effort, 1) ** 0.5),
    )


def _simulate_inliers(
    simulator: TrainingSetSimulator, priors: list[PriorSampler], count: int, first_stream: int
) -> InputArrays:
    """Return about `count` stars, an equal number from each of `priors`."""
    batches = [
        simulator.simulate_stars(prior, count // len(priors), stream, _NOISELESS_FRACTION)
        for stream, prior in enumerate(priors, first_stream)
    ]
    return concatenate_rows([batch.rows for batch in batches])


def _simulate_outliers(
    simulator: TrainingSetSimulator, prior: PriorSampler, inlier_count: int
) -> OutliersByClass:
    """Return non-stellar objects, stars with too much dust, galaxies, and defective spectra."""
    prior_stars = prior(_MAX_STARS_PER_EPOCH, np.random.default_rng(simulator.seed))
    max_prior_ebv = prior_stars[:, EBV_COLUMN].max()

    def draw_too_red_stars(count: int, rng: Generator) -> Array:
        """Add more dust than the prior has, behind which a hot star resembles a cool one."""
        stars = prior(count, rng)
        excess_ebv = _MIN_EXCESS_EBV + rng.exponential(0.7, len(stars))
        ebv = np.minimum(max_prior_ebv + excess_ebv, MAX_EBV)
        return np.column_stack([stars[:, :EBV_COLUMN], ebv])

    non_stellar = simulator.simulate_non_stellar(
        inlier_count // 2, _Stream.NON_STELLAR, _NOISELESS_FRACTION
    )
    too_red = simulator.simulate_stars(
        draw_too_red_stars, inlier_count // 4, _Stream.TOO_RED, _NOISELESS_FRACTION
    )
    galaxies = simulator.simulate_galaxies(
        prior, inlier_count // 8, _Stream.GALAXIES, _NOISELESS_FRACTION
    )
    defective = _simulate_defects(simulator, prior, inlier_count // 2)
    return concatenate_outliers(
        [non_stellar, OutliersByClass(too_red.rows, "reddened_star"), galaxies, *defective]
    )


def _simulate_defects(
    simulator: TrainingSetSimulator, prior: PriorSampler, count: int
) -> list[OutliersByClass]:
    """Return shifted and spiked copies of `count` stars, where the defect exceeds the noise."""
    stars = simulator.simulate_stars(prior, count, _Stream.DEFECTS, _NOISELESS_FRACTION).rows
    star_count = len(stars.values)
    pixel_count = simulator.instrument.pixel_count
    rng = np.random.default_rng(simulator.seed)
    shifted = shift_samples(stars.values, pixel_count, rng)
    spike_factors = draw_log_uniform(1.2, 4, star_count, rng)
    spiked = add_spikes(stars.values, rng.integers(pixel_count, size=star_count), spike_factors)
    return [
        OutliersByClass(select_noticeable_rows(stars, shifted), "wavelength_shift"),
        OutliersByClass(select_noticeable_rows(stars, spiked), "spike"),
    ]


def _get_systematic_errors(simulator: TrainingSetSimulator) -> SystematicErrors:
    """Return the error floors of a model for real stars, or none for one without model error."""
    if simulator.model_error is None:
        return SystematicErrors()
    floors = {
        target.name: ErrorFloor(size)
        for target, size in zip(_TARGETS, SYSTEMATIC_ERRORS, strict=True)
    }
    return SystematicErrors(floors=floors)


def _choose_hyperparameters(effort: float, epoch_count: int, pixel_count: int) -> Hyperparameters:
    if effort > 2:
        batch_size = 512
    elif effort >= 0.2:
        batch_size = 256
    else:
        batch_size = 64
    return Hyperparameters(
        hidden_sizes=(128,) * 7 if effort > 2 else (96,) * 6,
        member_count=2,
        schedule=Schedule(
            epoch_count, learning_rate=0.005, batch_size=batch_size, shrinkage=0.35 * effort**0.5
        ),
        component_count=100,
        whitening=0.2,
        residual_rank=min(pixel_count // 3, 60),
        detector_hidden_sizes=(96,) * 3,
        detector_schedule=Schedule(epochs=20, learning_rate=0.004, batch_size=256, shrinkage=1),
    )


def _describe_model(simulator: TrainingSetSimulator, prior_name: str) -> str:
    brightest, faintest = simulator.v_mags
    preposition = "without" if simulator.model_error is None else "with"
    return (
        f"Trained on model atmospheres, as {simulator.instrument.name} sees them at "
        f"V = {brightest:g} to {faintest:g} in {simulator.frame_count} frames, with the "
        f"{prior_name} prior, and {preposition} model error. The scores are on simulated stars."
    )
