"""Build the paper's Tables 1 to 3, and the data of its Figs. 6 to 8."""

from itertools import product

import numpy as np
from astropy.table import Table

from ..._utils.validation import Array
from ...diva import protocol
from ...diva.features import LOG_TEFF_COLUMN, PARAMETERS
from ...diva.simulate.observe import observe
from ...spectra.atmospheres import get_label_array
from ...spectra.container import Spectra
from . import published
from .study import Run, Study

_DWARF_LOGG = 4.5
_FIGURE_6_TEFF = 9000
# A row of Table 1 is NaN if no model is within this fraction of its Teff.
_MAX_TEFF_MISMATCH = 0.05


def _list_protocol_runs(frames: int, v_mags: tuple[int, ...]) -> list[Run]:
    """Return a run for each of `v_mags`, without and with extinction, and with and without UV."""
    cases = product((False, True), (True, False), v_mags)
    return [Run(v_mag, frames, uv=uv, extinction=extinction) for extinction, uv, v_mag in cases]


PROTOCOL_RUNS = [
    *_list_protocol_runs(1, published.SINGLE_FRAME_V_MAGS),
    *_list_protocol_runs(published.MISSION_FRAME_COUNT, published.MISSION_V_MAGS),
]


def build_snr_table(study: Study) -> Table:
    """Return Table 1: the simulated and the published S/N of one frame, by Teff and magnitude."""
    v_mags = published.SINGLE_FRAME_V_MAGS
    rows = []
    for teff, published_snrs in published.SIGNAL_TO_NOISE.items():
        star = study.find_nearest_model(teff, _DWARF_LOGG)
        snrs = _compute_snr(star, np.array(v_mags), frames=1)
        model_teff = 10 ** get_label_array(star.meta)[0, LOG_TEFF_COLUMN]
        if abs(model_teff / teff - 1) > _MAX_TEFF_MISMATCH:
            snrs[:] = np.nan
        for v_mag, snr, published_snr in zip(v_mags, snrs, published_snrs, strict=True):
            rows.append((teff, v_mag, snr, published_snr))
    return Table(rows=rows, names=("teff", "v_mag", "snr", "paper"), units={"teff": "K"})


def build_training_size_table(study: Study) -> Table:
    """Return Table 2: the limits of each Teff range, and the sizes of its training sets."""
    range_indices = protocol.get_label_ranges(study.labels[study.is_training])
    model_counts = np.bincount(range_indices, minlength=len(protocol.TEFF_RANGES))
    return Table(
        {
            "range": list(protocol.TEFF_RANGES),
            "teff_from": [low for low, _ in protocol.TEFF_RANGES.values()],
            "teff_to": [high for _, high in protocol.TEFF_RANGES.values()],
            "dispis": model_counts,
            "paper": published.TRAINING_SIZES_WITHOUT_EXTINCTION,
            "reddened": model_counts * len(protocol.EBV_STEPS),
            "paper_reddened": published.TRAINING_SIZES_WITH_EXTINCTION,
        }
    )


def build_untrained_error_table(study: Study) -> Table:
    """Return Table 3: the errors of untrained networks, which predict the training set's mean."""
    # Only the labels are used, so the magnitude is arbitrary.
    training, test = study.build_samples(Run(12, extinction=True))
    training_ranges = protocol.get_label_ranges(training.Y)
    test_ranges = protocol.get_label_ranges(test.Y)
    predicted = np.empty_like(test.Y)
    for index in np.unique(test_ranges):
        predicted[test_ranges == index] = training.Y[training_ranges == index].mean(axis=0)
    errors = protocol.compute_errors_by_range(predicted, test.Y)

    table = Table({"range": list(protocol.TEFF_RANGES)})
    for column, name in enumerate(PARAMETERS):
        table[name] = errors[:, column]
        table[f"paper_{name}"] = published.UNTRAINED_ERRORS[name]
    return table


def build_magnitude_table(study: Study) -> Table:
    """Return the data of Fig. 6: end-of-mission and single-frame magnitudes of equal S/N."""
    star = study.find_nearest_model(_FIGURE_6_TEFF, _DWARF_LOGG)
    mission_v_mags = np.arange(5, 17.01, 0.25)
    mission_snrs = _compute_snr(star, mission_v_mags, published.MISSION_FRAME_COUNT)
    grid_v_mags = np.arange(-2, 16, 0.05)
    grid_snrs = _compute_snr(star, grid_v_mags, frames=1)
    # Interpolate in -log(S/N), which increases with the magnitude.
    single_v_mags = np.interp(-np.log(mission_snrs), -np.log(grid_snrs), grid_v_mags)
    return Table({"mission": mission_v_mags, "single": single_v_mags})


def build_error_table(study: Study) -> Table:
    """Return the data of Figs. 7 and 8: the errors of `PROTOCOL_RUNS`. "teff" is a fraction."""
    rows = []
    for run in PROTOCOL_RUNS:
        errors_by_range = study.get_result(run).errors
        for range_name, errors in zip(protocol.TEFF_RANGES, errors_by_range, strict=True):
            rows.append((range_name, run.v_mag, run.frames, run.uv, run.extinction, *errors))
    return Table(rows=rows, names=("range", "v_mag", "frames", "uv", "extinction", *PARAMETERS))


def _compute_snr(star: Spectra, v_mags: Array, frames: int) -> Array:
    """Return the mean S/N of `star` in the paper's ten pixels, at each of `v_mags`.

    The background level is taken as known.
    """
    copies = star[np.zeros(len(v_mags), int)]
    observations = observe(copies, v_mags, frames=frames, extraction="sum", noise=False)
    pixel_snr = observations.dispi / np.sqrt(observations.variance)
    columns = published.SIGNAL_TO_NOISE_COLUMNS
    window_start = observations.instrument.pixels.start
    pixels = slice(columns.start - window_start, columns.stop - window_start)
    return pixel_snr[:, pixels].mean(axis=1, dtype=float)
