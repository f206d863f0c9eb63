"""The DIVA part of `stellarnn demo`: one committee for all Teff, at the end of the mission."""

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._utils.progress import Progress
from ..spectra.container import Spectra
from ..spectra.model_library import library
from . import protocol
from .features import LOG_TEFF_COLUMN, PARAMETERS, compute_features
from .simulate.observe import observe

V_MAG = 12
FRAME_COUNT = 100


class Demo:
    """A committee that is trained, on construction, on half of the built-in library.

    Attributes
    ----------
    training, held_out : protocol.Sample
        The examples from the two halves of the library.
    committee : Committee
    """

    def __init__(self, seed: int, progress: Progress) -> None:
        self._seed = seed
        models = library()
        sample = protocol.observe_models(models, V_MAG, FRAME_COUNT, seed=seed)
        is_training = protocol.split_models(models.meta["teff"], seed)
        self.training = sample.select_models(is_training)
        self.held_out = sample.select_models(~is_training)
        # Later stars continue the noise stream, so that their noise is independent of the models'.
        self._observed_count = len(sample.X)

        def report_progress(member: int, iteration: int, loss: float) -> None:
            completed_iterations = member * protocol.ITERATION_COUNT + iteration
            progress(completed_iterations, protocol.MEMBER_COUNT * protocol.ITERATION_COUNT)

        self.committee = protocol.train_committee(self.training, seed, callback=report_progress)

    def compute_errors(self) -> Table:
        """Return the mean absolute errors on the held-out models, by Teff range and overall."""
        predicted = self.committee.predict(self.held_out.X)
        true = self.held_out.Y
        range_indices = protocol.get_label_ranges(true)
        rows = []
        for range_index, (low, high) in enumerate(protocol.TEFF_RANGES.values()):
            is_in_range = range_indices == range_index
            errors = protocol.compute_mean_errors(predicted[is_in_range], true[is_in_range])
            rows.append({"range": f"{low}-{high} K", **errors})
        rows.append({"range": "all", **protocol.compute_mean_errors(predicted, true)})
        return Table(rows)

    def estimate(self, spectra: Spectra) -> Table:
        """Observe `spectra` in the same way as the models, and return their parameters."""
        observations = observe(
            spectra,
            V_MAG,
            frames=FRAME_COUNT,
            extraction="sum",
            seed=self._seed,
            start=self._observed_count,
        )
        self._observed_count += len(spectra)
        labels = self.committee.predict(compute_features(observations))
        # A network can extrapolate beyond its training labels, even to a negative E(B-V).
        labels = labels.clip(self.training.Y.min(axis=0), self.training.Y.max(axis=0))
        labels[:, LOG_TEFF_COLUMN] = np.power(10, labels[:, LOG_TEFF_COLUMN])
        return Table(labels, names=PARAMETERS, units={"teff": u.K})


def check_observable(spectra: Spectra) -> Spectra:
    """Return `spectra`, or raise ValueError if they do not cover DIVA's wavelengths.

    Call it before creating a `Demo`, so that an invalid file is reported without a delay.
    """
    observe(spectra, extraction="sum", noise=False)
    return spectra
