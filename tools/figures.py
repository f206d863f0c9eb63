"""Measure the tables of the manual, and write them into their pages.

Usage: python tools/figures.py DATA_DIRECTORY [NAME...]

DATA_DIRECTORY holds the real spectra that the tests use. `make test` compares the manual with
`QUICK_TABLES`, and `make test-slow` with `SLOW_TABLES`.
"""

import sys
from collections.abc import Callable
from functools import cache, partial
from pathlib import Path

import diva_scores
import gaia_scores
import iras_scores
import iras_validation
import optical_scores
from doc_tables import TableRows, rewrite_tables

import stellarnn as snn

type Measurement = Callable[[Path], TableRows]

GAIA_TABLE_NAMES = ("gaia_cool", "gaia_intervals", "gaia_others", "gaia_flags", "gaia_defects")


@cache
def _measure_gaia_tables(data_directory: Path) -> dict[str, TableRows]:
    return gaia_scores.compute_tables(snn.load("gaia-xp"), data_directory / "gaia")


def _measure_gaia_table(name: str, data_directory: Path) -> TableRows:
    return _measure_gaia_tables(data_directory)[name]


QUICK_TABLES: dict[str, Measurement] = {
    "diva_flags": diva_scores.measure_flags,
    "diva_reddened_stars": diva_scores.measure_reddened_stars,
    "diva_grid_coverage": diva_scores.measure_grid_coverage,
    "extraction": diva_scores.measure_extraction,
    "preset_sensitivities": diva_scores.measure_sensitivities,
    "iras_missions": iras_validation.measure_missions,
    "iras_noise": iras_validation.measure_noise,
    **{name: partial(_measure_gaia_table, name) for name in GAIA_TABLE_NAMES},
}
# These train models.
SLOW_TABLES: dict[str, Measurement] = {
    "iras_accuracy": iras_scores.measure_accuracy,
    "optical_accuracy": optical_scores.measure_accuracy,
    "optical_types": optical_scores.measure_types,
    "preset_forecasts": diva_scores.measure_forecasts,
    "small_training_sets": gaia_scores.measure_small_training_sets,
}
TABLES = QUICK_TABLES | SLOW_TABLES

if __name__ == "__main__":
    if len(sys.argv) < 2:
        sys.exit(__doc__)
    for table_name in sys.argv[2:] or TABLES:
        rewrite_tables({table_name: TABLES[table_name](Path(sys.argv[1]))})
