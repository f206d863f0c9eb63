"""Score one instrument on simulated stars, with the paper's networks and with the Bayes limit."""

from typing import NamedTuple

import numpy as np

from ..._utils.validation import Array
from ...spectra.atmospheres import Atmospheres
from ...spectra.container import Spectra
from .. import protocol
from ..features import EBV_COLUMN, PARAMETERS
from ..instrument.coverage import crop_library
from ..instrument.design import Instrument
from ..simulate.observe import observe
from .bayes import RangePrior, sample_posterior
from .binning import Binning
from .networks import CommitteeExperiment, ObserveOptions, SignalQuality

_TEST_STAR_COUNT = 1000
_BAYES_STAR_COUNT = 120  # MCMC is slow, so it runs only on the first of the test stars.
_PRIOR_MEDIAN_DRAW_COUNT = 20_000
_MIN_SCORED_STARS = 3


class EvaluationSet(NamedTuple):
    """The simulated stars of one Teff range, on which every method is scored.

    Attributes
    ----------
    range_index : int
        The index into `protocol.TEFF_RANGES`.
    labels : ndarray, shape (n_stars, 4)
        The true labels.
    prior_estimates : ndarray, shape (n_stars, 4)
        The best estimate without an observation: the prior's median, repeated for each star.
    """

    range_index: int
    labels: Array
    prior_estimates: Array


class Score(NamedTuple):
    """A method's mean absolute error for each of `PARAMETERS`, and the quality of its input."""

    errors: dict[str, float]
    quality: SignalQuality


def draw_evaluation_set(atmospheres: Atmospheres, range_index: int, seed: int) -> EvaluationSet:
    """Draw the test stars of one Teff range from the distribution of the library."""
    rng = np.random.default_rng([seed, range_index])
    prior = RangePrior(atmospheres, range_index)
    draws = prior.draw(_TEST_STAR_COUNT + _PRIOR_MEDIAN_DRAW_COUNT, rng)
    prior_median = np.median(draws[_TEST_STAR_COUNT:], axis=0)
    return EvaluationSet(
        range_index,
        labels=draws[:_TEST_STAR_COUNT],
        prior_estimates=np.tile(prior_median, (_TEST_STAR_COUNT, 1)),
    )


def score_prior(stars: EvaluationSet) -> Score:
    """Return the score of an estimate that uses only the Teff range, and no observation."""
    errors = protocol.compute_mean_errors(stars.prior_estimates, stars.labels)
    return Score(errors, SignalQuality(snr=0.0, saturated_fraction=0.0))


class InstrumentTrial:
    """One instrument of a forecast, with the library cropped to its wavelength range.

    Parameters
    ----------
    instrument : Instrument
    library : Spectra or None
        The model atmospheres. None selects the built-in library.
    options : ObserveOptions
    is_optional : bool
        If the library does not cover the instrument, True gives network scores of NaN, and False
        raises ValueError.
    """

    def __init__(
        self,
        instrument: Instrument,
        library: Spectra | None,
        options: ObserveOptions,
        is_optional: bool = False,
    ) -> None:
        self.instrument = instrument
        self.options = options
        self.atmospheres = Atmospheres(crop_library(library, [instrument], options["band"]))
        models = self.atmospheres.library

        # One observation validates both the options and the library's coverage.
        self._is_covered = True
        try:
            observe(models[0], instrument=instrument, **options)
        except ValueError:
            if not is_optional:
                raise
            self._is_covered = False
        self._binning = Binning(instrument, options["extraction"], models.grid)

    def score_networks(self, stars: EvaluationSet, v_mag: float) -> Score:
        """Train a committee on the models in the Teff range of `stars`, and score it on them."""
        if not self._is_covered:
            return Score(dict.fromkeys(PARAMETERS, np.nan), SignalQuality(np.nan, np.nan))
        is_in_range = protocol.get_label_ranges(self.atmospheres.labels) == stars.range_index
        models = self.atmospheres.library[is_in_range]
        spectra = self._interpolate_spectra(stars.labels)
        ebv = stars.labels[:, EBV_COLUMN]

        experiment = CommitteeExperiment(self.instrument, v_mag, self.options)
        estimates = experiment.estimate_labels(models, spectra, ebv)
        errors = protocol.compute_mean_errors(estimates, stars.labels)
        return Score(errors, experiment.measure_quality(spectra, ebv))

    def compute_bayes_errors(self, stars: EvaluationSet, v_mag: float) -> dict[str, float]:
        """Return the mean absolute error of the posterior's median, for each of `PARAMETERS`."""
        labels = stars.labels[:_BAYES_STAR_COUNT]
        spectra = self._interpolate_spectra(labels)
        ebv = labels[:, EBV_COLUMN]
        observations = observe(spectra, v_mag, ebv, instrument=self.instrument, **self.options)

        # The last entry of the seed separates this stream from that of `draw_evaluation_set`.
        rng = np.random.default_rng([self.options["seed"], stars.range_index, 1])
        prior = RangePrior(self.atmospheres, stars.range_index)
        samples = sample_posterior(prior, observations, self._binning, rng, self.options["band"])

        errors = protocol.compute_absolute_errors(np.median(samples, axis=1), labels)
        prior_errors = protocol.compute_absolute_errors(stars.prior_estimates, stars.labels)
        return {
            name: _average_with_control_variate(errors[:, column], prior_errors[:, column])
            for column, name in enumerate(PARAMETERS)
        }

    def _interpolate_spectra(self, labels: Array) -> Spectra:
        return self.atmospheres.blend_models(self.atmospheres.find_cells(labels), threads=1)


def _average_with_control_variate(errors: Array, prior_errors: Array) -> float:
    """Return the mean of `errors`, corrected for the sampling error of a small set of stars.

    `errors` belongs to the first few test stars, and `prior_errors` to all of them. If the prior
    happens to fit those few stars better than average, so does the posterior. Without the
    correction, that fluctuation could be mistaken for information from the instrument.
    """
    scored_rows = np.flatnonzero(np.isfinite(errors))
    if len(scored_rows) < _MIN_SCORED_STARS:
        return np.nan
    errors = errors[scored_rows]
    control = prior_errors[scored_rows]
    covariance = np.cov(errors, control)[0, 1]
    slope = np.clip(covariance / max(control.var(ddof=1), 1e-30), 0, 1)
    return float(errors.mean() - slope * (control.mean() - np.nanmean(prior_errors)))
