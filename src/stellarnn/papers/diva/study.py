"""Run the paper's protocol and its variants, all on the same split of one library."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from ..._utils.progress import Progress
from ..._utils.threads import map_in_threads
from ..._utils.validation import Array
from ...diva import protocol
from ...diva.features import LOG_TEFF_COLUMN, MH_COLUMN, compute_features
from ...diva.instrument.design import get_default_instrument
from ...diva.observations import Observations
from ...spectra.atmospheres import Atmospheres, get_label_array
from ...spectra.container import Spectra
from .published import MH_GAP_HIGH, MH_GAP_LOW, MISSION_FRAME_COUNT

# A quick study uses fewer iterations and, if the library is large, a random subset of it.
_QUICK_ITERATION_COUNT = 150
_QUICK_MODEL_FRACTION = 0.25
_MAX_SMALL_LIBRARY_SIZE = 1000

_MIN_MODELS_PER_RANGE = 2  # one to train on, and one to test on


@dataclass(frozen=True)
class Run:
    """The configuration of one experiment.

    The first four attributes select a case of the paper's protocol. The defaults of the others
    follow the protocol, and changing one gives a variant.

    Attributes
    ----------
    v_mag : float
        The apparent V magnitude of all stars.
    frames : int
        The number of frames that are summed.
    uv : bool
        Whether the networks receive the UV bands.
    extinction : bool
        Whether the stars are reddened, and E(B-V) is estimated.
    split_by_range : bool
        Whether each Teff range has a separate committee.
    joint_outputs : bool
        Whether one committee estimates all parameters. Otherwise each has a separate committee.
    separate_orders : tuple of int
        Grating orders, each of which is recorded on a separate detector. If empty, all orders
        overlap on one detector.
    extraction_rows, window
        The instrument's settings of these names.
    hidden_layer_sizes : tuple of int
        The number of nodes in each hidden layer.
    include_metal_poor : bool
        Whether the models below the paper's gap in [M/H] are used.
    noiseless_uv : bool
        Whether the UV bands are recorded without noise.
    """

    v_mag: float
    frames: int = MISSION_FRAME_COUNT
    uv: bool = True
    extinction: bool = False
    split_by_range: bool = True
    joint_outputs: bool = True
    separate_orders: tuple[int, ...] = ()
    extraction_rows: int = 13
    window: tuple[int, int] = (30, 80)
    hidden_layer_sizes: tuple[int, ...] = protocol.HIDDEN_LAYER_SIZES
    include_metal_poor: bool = True
    noiseless_uv: bool = False


class RunResult(NamedTuple):
    """The predicted and the true labels of the test stars, each (n_stars, n_labels)."""

    predicted: Array
    true: Array

    @property
    def errors(self) -> Array:
        """The mean absolute errors, with shape (n_ranges, n_parameters)."""
        return protocol.compute_errors_by_range(self.predicted, self.true)


class Study:
    """A library that is split into a training half and a test half, with a cache of run results.

    Parameters
    ----------
    library : Spectra
        A grid of model atmospheres.
    seed : int
        The seed of the split, the noise and the initial weights.
    quick : bool
        Whether to use fewer models and iterations.

    Attributes
    ----------
    library : Spectra
        The models that are used, which exclude those in the paper's gap in [M/H].
    labels : ndarray, shape (n_models, 3)
    is_training : ndarray of bool, shape (n_models,)
    iteration_count : int
        The number of training iterations of each network.
    """

    def __init__(self, library: Spectra, seed: int, quick: bool) -> None:
        self.seed = seed
        self.quick = quick
        self.iteration_count = _QUICK_ITERATION_COUNT if quick else protocol.ITERATION_COUNT
        self._atmospheres = Atmospheres(library)
        is_used = _select_models(self._atmospheres.labels, seed, quick)
        self.library = self._atmospheres.library[is_used]
        self.labels = get_label_array(self.library.meta)
        self.is_training = protocol.split_models(10 ** self.labels[:, LOG_TEFF_COLUMN], seed)
        self._results: dict[Run, RunResult] = {}

    def get_result(self, run: Run) -> RunResult:
        """Return the result of `run` on the test half, which is computed on the first call."""
        if run not in self._results:
            self._results[run] = self._execute(run)
        return self._results[run]

    def cache_results(self, runs: Iterable[Run], progress: Progress) -> None:
        """Compute the results of `runs` in parallel, for later calls of `get_result`."""
        distinct_runs = list(dict.fromkeys(runs))
        map_in_threads(self.get_result, distinct_runs, progress)

    def observe(self, run: Run, order: int | None = None, noise: bool = True) -> Observations:
        """Observe all models as `run` specifies, in the single grating `order` if one is given."""
        instrument = replace(
            get_default_instrument(), extraction_rows=run.extraction_rows, window=run.window
        )
        start = 0
        if order is not None:
            instrument = replace(instrument, orders=(order,))
            # Each order has a separate part of the noise stream.
            start = order * len(protocol.EBV_STEPS) * len(self.library)
        return protocol.observe_ebv_steps(
            self.library,
            run.v_mag,
            run.frames,
            run.extinction,
            start=start,
            instrument=instrument,
            uv=run.uv,
            noise=noise,
            seed=self.seed,
            threads=1,
            background="estimated",
        )

    def build_samples(self, run: Run) -> tuple[protocol.Sample, protocol.Sample]:
        """Return the training sample and the test sample of `run`."""
        if run.separate_orders:
            observations, *other_orders = [
                self.observe(run, order) for order in run.separate_orders
            ]
        else:
            observations = self.observe(run)
            other_orders = []
        if run.noiseless_uv:
            observations = replace(observations, uv=self.observe(run, noise=False).uv)
        sample = protocol.attach_labels(self.library, compute_features(observations, *other_orders))

        is_included = run.include_metal_poor | (self.labels[:, MH_COLUMN] >= MH_GAP_HIGH)
        training = sample.select_models(is_included & self.is_training)
        test = sample.select_models(is_included & ~self.is_training)
        return training, test

    def train_committees(
        self, run: Run, sample: protocol.Sample, range_indices: Array
    ) -> protocol.RangeCommittees:
        """Train a committee of the size that `run` specifies for each of `range_indices`."""
        return protocol.RangeCommittees(
            sample,
            range_indices,
            seed=self.seed,
            hidden=run.hidden_layer_sizes,
            iterations=self.iteration_count,
            threads=1,
        )

    def find_nearest_model(self, teff: float, logg: float) -> Spectra:
        """Return the model of the whole library that is nearest to `teff`, `logg` and [M/H] = 0."""
        return self._atmospheres.library[self._atmospheres.find_nearest(teff, logg, 0)]

    def _execute(self, run: Run) -> RunResult:
        """Train the committees of `run`, and apply them to its test sample."""
        training, test = self.build_samples(run)
        if run.split_by_range:
            training_ranges = protocol.get_label_ranges(training.Y)
            test_ranges = protocol.get_label_ranges(test.Y)
        else:
            training_ranges = np.zeros(len(training.Y), int)
            test_ranges = np.zeros(len(test.Y), int)

        all_columns = list(range(training.Y.shape[1]))
        column_groups = [all_columns] if run.joint_outputs else [[index] for index in all_columns]
        predictions = []
        for columns in column_groups:
            sample = replace(training, Y=training.Y[:, columns])
            committees = self.train_committees(run, sample, training_ranges)
            predictions.append(committees.predict(test.X, test_ranges))
        return RunResult(np.hstack(predictions), test.Y)


def _select_models(labels: Array, seed: int, quick: bool) -> Array:
    """Return a mask of the models that a study uses. `labels` has shape (n_models, 3)."""
    mh = labels[:, MH_COLUMN]
    is_used = (mh <= MH_GAP_LOW) | (mh >= MH_GAP_HIGH)
    if quick and is_used.sum() > _MAX_SMALL_LIBRARY_SIZE:
        is_used &= np.random.default_rng(seed).random(len(is_used)) < _QUICK_MODEL_FRACTION

    range_indices = protocol.get_label_ranges(labels)
    models_per_range = np.bincount(range_indices, weights=is_used)
    is_used &= models_per_range[range_indices] >= _MIN_MODELS_PER_RANGE
    if not is_used.any():
        raise ValueError(
            f"library must have at least {_MIN_MODELS_PER_RANGE} models in some range of Teff with "
            f"[M/H] outside {MH_GAP_LOW} to {MH_GAP_HIGH}, the gap in the paper's library"
        )
    return is_used
