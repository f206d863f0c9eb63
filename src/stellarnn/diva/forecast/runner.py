"""`forecast`: score instruments in every Teff range and at every magnitude."""

from collections.abc import Sequence
from itertools import chain, product

import numpy as np
from astropy.table import Table

from ..._utils.progress import Progress, ignore_progress
from ..._utils.threads import map_in_threads, use_serial_blas
from ..._utils.validation import check_number
from ...spectra.atmospheres import Atmospheres
from ...spectra.container import Spectra
from ...spectra.photometry import check_band
from .. import protocol
from ..features import PARAMETERS
from ..instrument.design import (
    MAX_V_MAG,
    MIN_V_MAG,
    Instrument,
    InstrumentLike,
    check_instrument,
    get_default_instrument,
)
from ..instrument.optics import build_optics
from .networks import ObserveOptions
from .trial import EvaluationSet, InstrumentTrial, Score, draw_evaluation_set, score_prior

_COLUMN_NAMES = ("range", "v_mag", "method", "snr", *PARAMETERS, "instrument", "saturated")
_MIN_MODELS_PER_RANGE = 4
_SATURATION_NOTE_FRACTION = 0.01  # A higher fraction of saturated pixels is mentioned in the notes.

type _Row = tuple[str | float, ...]


def forecast(
    instrument: InstrumentLike | Sequence[InstrumentLike] | None = None,
    v_mags: Sequence[float] | None = None,
    frames: int | None = None,
    extraction: str = "profile",
    library: Spectra | None = None,
    seed: int = 0,
    progress: Progress = ignore_progress,
    band: str = "V",
) -> Table:
    """Forecast the mean absolute errors of an instrument, by Teff range and magnitude.

    Every method is given the star's Teff range, and is scored on simulated stars between the nodes
    of the library, with E(B-V) from 0 to 1.

    Parameters
    ----------
    instrument : stellarnn.diva.Instrument, str, path-like, or a list of these, optional
        An instrument, the name of a preset or a TOML file, or several to compare. The default is
        DIVA.
    v_mags : sequence of float, optional
        The apparent magnitudes in ``band``. The default is the first instrument's ``v_mags``.
    frames : int, optional
        The number of frames that are summed. By default each instrument uses its ``frames``, and
        the comparison with DIVA uses those of the first instrument.
    extraction : {"profile", "sum"}, default "profile"
        As in `stellarnn.diva.observe`.
    library : stellarnn.Spectra, optional
        A grid of model atmospheres. The default is `stellarnn.library`.
    seed : int, default 0
        The seed of all random draws. The same seed gives the same table.
    progress : callable, optional
        Called as ``progress(done, total)``.
    band : str, default "V"
        The band of ``v_mags``: one of those of `stellarnn.Spectra.magnitude`.

    Returns
    -------
    astropy.table.Table
        ``meta["notes"]`` has caveats about the result. The columns are:

        - ``range`` and ``v_mag``: the Teff range, from ``"L1"`` to ``"H2"``, and the magnitude.
        - ``method``: ``"instrument"`` for the networks of Willemsen et al. 2003 on the instrument,
          ``"diva"`` for the same networks on DIVA, ``"bayes"`` for the lowest error that any method
          can reach on the instrument, or ``"prior"`` for an estimate from the Teff range alone.
        - ``snr``: the median, over the stars, of the mean S/N of their ten best pixels.
        - ``teff``, ``logg``, ``mh`` and ``ebv``: the errors, as a fraction, in dex, in dex and in
          magnitudes.
        - ``instrument``: the name of the instrument.
        - ``saturated``: the fraction of the stars' pixels that are saturated.

    Raises
    ------
    ValueError
        If two instruments have the same name, if the library is too small or does not cover an
        instrument, or if an argument is out of range.
    """
    instruments = _check_instruments(instrument)
    band = check_band(band)
    magnitudes = _check_magnitudes(instruments[0].v_mags if v_mags is None else v_mags)

    trials = []
    for design in instruments:
        frame_count = design.frames if frames is None else frames
        options = ObserveOptions(frames=frame_count, extraction=extraction, seed=seed, band=band)
        trials.append(InstrumentTrial(design, library, options))
    # DIVA is optional, because a library for an infrared instrument need not cover it.
    first_options = trials[0].options
    diva_trial = InstrumentTrial(get_default_instrument(), library, first_options, is_optional=True)

    def run_job(job: tuple[int, float]) -> list[_Row]:
        range_index, v_mag = job
        stars = draw_evaluation_set(diva_trial.atmospheres, range_index, seed)
        return _score_methods(trials, diva_trial, stars, v_mag)

    jobs = list(product(_find_populated_ranges(diva_trial.atmospheres), magnitudes))
    with use_serial_blas():
        rows = list(chain.from_iterable(map_in_threads(run_job, jobs, progress)))

    names = ", ".join(design.name for design in instruments)
    table = Table(rows=rows, names=_COLUMN_NAMES, meta={"name": names, **first_options})
    table.meta["notes"] = " ".join(note for trial in trials for note in _list_notes(trial, table))
    return table


def _check_instruments(
    instrument: InstrumentLike | Sequence[InstrumentLike] | None,
) -> list[Instrument]:
    """Return the `instrument` argument of `forecast` as a list with distinct names."""
    if isinstance(instrument, Sequence) and not isinstance(instrument, str):
        instruments = [check_instrument(item) for item in instrument]
    else:
        instruments = [check_instrument(instrument)]
    names = [item.name for item in instruments]
    if not names or len(set(names)) < len(names):
        raise ValueError(f"a forecast needs instruments with different names, not {names}")
    return instruments


def _check_magnitudes(v_mags: Sequence[float]) -> list[float]:
    """Return the distinct values of `v_mags`, in increasing order."""
    values = np.ravel(v_mags).tolist()
    if not values:
        raise ValueError(f"v_mags must have at least one magnitude, got {v_mags!r}")
    return sorted({check_number("v_mag", value, MIN_V_MAG, MAX_V_MAG) for value in values})


def _find_populated_ranges(atmospheres: Atmospheres) -> list[int]:
    """Return the indices of the Teff ranges that have enough models to train on."""
    model_counts = np.bincount(protocol.get_label_ranges(atmospheres.labels))
    if model_counts.max() < _MIN_MODELS_PER_RANGE:
        raise ValueError(
            f"library must have at least {_MIN_MODELS_PER_RANGE} models in a range of Teff, "
            f"but has at most {model_counts.max()}"
        )
    return np.flatnonzero(model_counts >= _MIN_MODELS_PER_RANGE).tolist()


def _score_methods(
    trials: list[InstrumentTrial], diva_trial: InstrumentTrial, stars: EvaluationSet, v_mag: float
) -> list[_Row]:
    """Return the table rows of every method, for one Teff range and one magnitude."""
    range_name = list(protocol.TEFF_RANGES)[stars.range_index]

    def make_row(method: str, instrument_name: str, score: Score) -> _Row:
        snr, saturated_fraction = score.quality
        errors = score.errors.values()
        return (range_name, v_mag, method, snr, *errors, instrument_name, saturated_fraction)

    network_scores = {trial: trial.score_networks(stars, v_mag) for trial in trials}
    if diva_trial.instrument == trials[0].instrument:
        diva_score = network_scores[trials[0]]
    else:
        diva_score = diva_trial.score_networks(stars, v_mag)

    rows = []
    for trial, score in network_scores.items():
        rows.append(make_row("instrument", trial.instrument.name, score))
    rows.append(make_row("diva", "DIVA", diva_score))
    for trial, score in network_scores.items():
        bayes_score = Score(trial.compute_bayes_errors(stars, v_mag), score.quality)
        rows.append(make_row("bayes", trial.instrument.name, bayes_score))
    rows.append(make_row("prior", "none", score_prior(stars)))
    return rows


def _list_notes(trial: InstrumentTrial, table: Table) -> list[str]:
    """Return caveats about the rows of `table` that belong to the instrument of `trial`."""
    name = trial.instrument.name
    notes = []
    if build_optics(trial.instrument).has_higher_resolution(trial.atmospheres.library.grid):
        notes.append(
            f"{name} resolves more than the library does, so its forecast is pessimistic: "
            "real stars have narrow lines that these spectra lack."
        )
    is_saturated = table["saturated"] > _SATURATION_NOTE_FRACTION
    saturated_rows = table[is_saturated & (table["instrument"] == name)]
    if len(saturated_rows) > 0:
        notes.append(
            f"{name} saturates up to {saturated_rows['saturated'].max():.0%} of the pixels, in "
            f"stars as faint as {trial.options['band']} = {saturated_rows['v_mag'].max():g}."
        )
    return notes
