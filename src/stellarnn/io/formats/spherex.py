"""Tables of SPHEREx's spectrophotometry, as IRSA serves them.

A row is one measurement, from one exposure of one of six detectors. The columns lambda (µm), flux
and flux_err (µJy) and flags hold the spectrum. Most others describe the exposure, and do not
distinguish spectra: the measurements of all epochs and detectors together make one.
"""

import numpy as np
from astropy.table import Table

from ..._utils.validation import Array
from ...tables.identifiers import find_identifiers
from ..column_roles import ROLES
from ..columns import Columns

# The bits of the column flags that make a measurement unreliable. The others are informational,
# such as SOURCE (21), which is set on every catalogued star.
_BAD_FLAG_BITS = {
    "TRANSIENT": 0,
    "OVERFLOW": 1,
    "SUR_ERROR": 2,
    "NONFUNC": 6,
    "DICHROIC": 7,
    "MISSING_DATA": 9,
    "HOT": 10,
    "COLD": 11,
    "NONLINEAR": 15,
    "PERSIST": 17,
    "CROSSTALK": 20,
    "GHOST": 22,
    "GHOST_FPA": 23,
    "GHOST_EXT": 24,
    "STREAK": 25,
    "BLOOM": 26,
    "SNOWBALL": 27,
    "HALO": 28,
    "SATELLITE_HALO": 29,
    "CONTAINS_BAD_PIXEL": 32,
    "FIT_ERROR": 33,
}
BAD_BITS = sum(1 << bit for bit in _BAD_FLAG_BITS.values())

_CHARACTERISTIC_COLUMNS = ("det_id", "lvf_id", "fit_ql", "lambda_width")
_POSITION_COLUMNS = ("ra", "dec")


def has_measurement_columns(columns: Columns) -> bool:
    """Return whether `columns` has lambda, and at least two of the tool's other columns."""
    if not columns.find("lambda"):
        return False
    return sum(bool(columns.find(name)) for name in (*_CHARACTERISTIC_COLUMNS, "flags")) >= 2


def select_source_columns(columns: Columns) -> Table:
    """Return the table without the columns that describe exposures.

    If it holds several sources and no identifier, their positions become their names.
    """
    identifiers = find_identifiers(columns.table.colnames)
    kept_names = {*identifiers, *map(columns.find, (*ROLES, "flags", *_POSITION_COLUMNS))}
    table = columns.table[[name for name in columns.table.colnames if name in kept_names]]
    position_columns = [name for name in map(columns.find, _POSITION_COLUMNS) if name]
    if not identifiers and len(position_columns) == len(_POSITION_COLUMNS):
        ra, dec = map(columns.read_numbers, position_columns)
        names = np.strings.add(np.strings.mod("%.5f", ra), np.strings.mod(" %+.5f", dec))
        if _has_several_sources(names):
            table["name"] = names
    return table


def _has_several_sources(positions: Array) -> bool:
    """Return whether several `positions` repeat. A moving source has another in every row."""
    _, row_counts = np.unique(positions, return_counts=True)
    return len(row_counts) > 1 and bool(np.median(row_counts) > 2)
