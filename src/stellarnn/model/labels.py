"""Reading and checking label columns, for both training and scoring."""

import re
from contextlib import suppress

import numpy as np
from astropy.table import Table
from numpy.typing import ArrayLike

from .._utils.validation import Array, as_real_array
from ..spectra.metadata import find_column

# Numbers that catalogues write in place of a missing value, as the format ".6g" prints them.
_MARKER = re.compile(r"-?99+(\.9+)?|-?9\.99+|-?1e\+[123]\d|-32768|32767|65535|-?2.14748e\+09")
# Markers such as -1 and -10, which can also be real nodes of a model grid.
_ROUND_MARKER = re.compile(r"-10*|-?9(\.9)?")
_MIN_ROUND_MARKER_GAP = 100  # relative to the magnitude of the marker
_EQUALITY_TOLERANCE = 1e-3  # relative
_MIN_REPEAT_COUNT = 3  # an extreme value that occurs this often is suspect
# On a model grid, every value repeats. Labels are treated as a grid if they have few distinct
# values: at most _MAX_GRID_NODES, or at most one per _MIN_STARS_PER_GRID_NODE stars.
_MAX_GRID_NODES = 20
_MIN_STARS_PER_GRID_NODE = 50


def get_text_values(column: ArrayLike) -> Array:
    """Return the cells of `column` as stripped strings, with "" for a masked cell."""
    texts = np.ma.asarray(column).astype(str)
    return np.strings.strip(np.ma.filled(texts, ""))


def find_infinite_errors(meta: Table, name: str) -> Array:
    """Return a mask of the rows whose `<name>_error` is infinite, so that the label is unknown."""
    error_name = find_column(meta, f"{name}_error")
    if error_name is not None and meta[error_name].ndim == 1:
        with suppress(TypeError):  # a column of text states no errors
            return np.isinf(as_real_array(error_name, meta[error_name]))
    return np.zeros(len(meta), bool)


def read_numeric_labels(meta: Table, name: str) -> Array:
    """Return the column `name` as numbers, with NaN for a masked cell or an infinite error."""
    values = as_real_array(name, meta[find_column(meta, name) or name])
    if values.ndim != 1:
        raise ValueError(
            f"{name} cannot be a target: expected one number per star, got shape {values.shape}"
        )
    return np.where(find_infinite_errors(meta, name), np.nan, values)


def reject_missing_markers(name: str, values: Array) -> None:
    """Raise ValueError if the column `name` uses a number such as -9999 for a missing value.

    Such a marker lies far from the real labels, so only the extremes of `values` are tested.
    """
    finite_values = values[np.isfinite(values)]
    if len(finite_values) == 0:
        return
    for extreme in (finite_values.min(), finite_values.max()):
        if _is_missing_marker(extreme, finite_values):
            raise ValueError(
                f"{name} holds {extreme:g}, far from all other values; use NaN for a missing value"
            )


def _is_missing_marker(extreme: float, values: Array) -> bool:
    """Return whether `extreme`, the minimum or maximum of `values`, marks a missing value."""
    other_values = values[abs(values - extreme) > _EQUALITY_TOLERANCE * abs(extreme)]
    if len(other_values) == 0:
        return False
    gap = abs(other_values - extreme).min()
    bulk_width = np.ptp(np.quantile(other_values, [0.01, 0.99]))
    is_far = gap > bulk_width or extreme < 0 < other_values.min()

    text = f"{extreme:.6g}"
    if is_far and _MARKER.fullmatch(text):
        return True
    is_round_marker = is_far and _ROUND_MARKER.fullmatch(text) is not None
    if is_round_marker and gap > _MIN_ROUND_MARKER_GAP * abs(extreme):
        return True

    # Any other isolated extreme is a marker only if it is suspect and the labels are continuous.
    is_repeated = len(values) - len(other_values) >= _MIN_REPEAT_COUNT
    is_suspect = extreme == 0 or is_repeated or is_round_marker
    max_node_count = max(_MAX_GRID_NODES, len(other_values) / _MIN_STARS_PER_GRID_NODE)
    is_on_grid = len(np.unique(other_values)) <= max_node_count
    return bool(is_suspect and not is_on_grid and gap > 0.5 * bulk_width)
