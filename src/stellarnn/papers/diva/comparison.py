"""Compare the shipped model with the paper's protocol, on stars between the library's nodes."""

from functools import partial
from itertools import chain

import numpy as np
from astropy.table import Table

from ..._utils.threads import map_in_threads
from ..._utils.validation import Array
from ...diva import protocol
from ...diva.features import EBV_COLUMN, LOG_TEFF_COLUMN, PARAMETERS, compute_features
from ...diva.observations import Observations
from ...diva.predictor import estimate
from ...diva.simulate.observe import observe
from ...spectra.atmospheres import Atmospheres
from ...spectra.container import Spectra
from ...spectra.model_library import library
from ...synthetic.priors import sample_grid_prior
from .published import MISSION_FRAME_COUNT
from .ratios import compute_geometric_mean, compute_ratios
from .side_experiments import COMPARISON_V_MAGS

_STAR_COUNT = 30_000
_FIRST_RANGE_INDEX = 1  # L2: stars below 4000 K are excluded
_STAR_STREAM = 2003  # an arbitrary seed offset, so that no other random draw repeats these stars

type _Row = dict[str, str | float]


def compare_with_shipped_model(seed: int) -> Table:
    """Return the errors of the protocol and of the model "diva-grid", by Teff range and magnitude.

    Both are trained on the whole built-in library, but only the protocol is given the Teff range.
    The column "gain" is the geometric mean of the protocol's errors divided by the model's, and
    "coverage" is the fraction of the true labels that lie within the model's error bars.
    """
    compare = partial(_compare_at_magnitude, Atmospheres(library()), seed)
    row_groups = map_in_threads(compare, COMPARISON_V_MAGS)
    return Table(rows=list(chain.from_iterable(row_groups)))


def _compare_at_magnitude(atmospheres: Atmospheres, seed: int, v_mag: float) -> list[_Row]:
    """Return a table row for each Teff range at `v_mag`, and one for all ranges together."""
    labels = sample_grid_prior(
        atmospheres, _STAR_COUNT, np.random.default_rng([seed, _STAR_STREAM])
    )
    labels = labels[protocol.get_label_ranges(labels) >= _FIRST_RANGE_INDEX]
    spectra = atmospheres.blend_models(atmospheres.find_cells(labels))
    observe_stars = partial(
        observe, spectra, v_mag, labels[:, EBV_COLUMN], MISSION_FRAME_COUNT, seed=seed
    )

    protocol_errors = _score_protocol(
        atmospheres.library, observe_stars(extraction="sum"), labels, v_mag, seed
    )
    model_errors, is_covered = _score_shipped_model(observe_stars(extraction="profile"), labels)
    gains = compute_ratios(protocol_errors, model_errors)

    range_indices = protocol.get_label_ranges(labels)
    rows: list[_Row] = []
    for index, range_name in enumerate(protocol.TEFF_RANGES):
        if index < _FIRST_RANGE_INDEX:
            continue
        rows.append(
            {
                "range": range_name,
                "v_mag": v_mag,
                **_build_error_cells(protocol_errors[index], model_errors[index]),
                "gain": compute_geometric_mean(gains[index]),
                "coverage": is_covered[range_indices == index].mean(),
            }
        )
    no_errors = np.full(len(PARAMETERS), np.nan)
    rows.append(
        {
            "range": "all",
            "v_mag": v_mag,
            **_build_error_cells(no_errors, no_errors),
            "gain": compute_geometric_mean(gains),
            "coverage": is_covered.mean(),
        }
    )
    return rows


def _score_protocol(
    models: Spectra, observations: Observations, labels: Array, v_mag: float, seed: int
) -> Array:
    """Train on all `models`, and return the errors on `observations`, as (n_ranges, 4)."""
    # The models follow the test stars in the noise stream, so that their noise is independent.
    sample = protocol.observe_models(
        models, v_mag, MISSION_FRAME_COUNT, start=_STAR_COUNT, seed=seed
    )
    training_ranges = protocol.get_label_ranges(sample.Y)
    committees = protocol.RangeCommittees(sample, training_ranges, seed=seed, threads=1)
    predicted = committees.predict(
        compute_features(observations), protocol.get_label_ranges(labels)
    )
    return protocol.compute_errors_by_range(predicted, labels)


def _score_shipped_model(observations: Observations, labels: Array) -> tuple[Array, Array]:
    """Return the model's errors, (n_ranges, 4), and which `labels` lie within its error bars."""
    table = estimate(observations, prior="grid")
    values = np.column_stack([np.asarray(table[name]) for name in PARAMETERS])
    error_bars = np.column_stack([np.asarray(table[f"{name}_error"]) for name in PARAMETERS])

    # The model gives Teff in K, and the labels have its logarithm.
    true_values = labels.copy()
    true_values[:, LOG_TEFF_COLUMN] = 10 ** labels[:, LOG_TEFF_COLUMN]
    is_covered = np.abs(values - true_values) <= error_bars
    values[:, LOG_TEFF_COLUMN] = np.log10(values[:, LOG_TEFF_COLUMN])
    return protocol.compute_errors_by_range(values, labels), is_covered


def _build_error_cells(protocol_errors: Array, model_errors: Array) -> dict[str, float]:
    """Return the errors of the two methods in one Teff range, by column name."""
    cells = {}
    for column, name in enumerate(PARAMETERS):
        cells[f"protocol_{name}"] = protocol_errors[column]
        cells[name] = model_errors[column]
    return cells
