"""Finding repeated visits of one star among spectra, by their agreement within the noise."""

import math

import numpy as np
from scipy import sparse
from scipy.sparse.csgraph import connected_components
from scipy.spatial import KDTree

from .._utils.validation import Array
from ..model.inputs import InputArrays
from .pca import compute_principal_components

_NEIGHBOUR_COUNT = 12
_COMPONENT_COUNT = 10  # of the space in which neighbours are searched
_MAX_COMPONENT_ROWS = 2000
_MAX_COMPARED_SAMPLES = 400
_MAX_VISITS = 50
_ROWS_PER_CHUNK = 500
_CHI_SQUARED_TOLERANCE = 1.1  # allows for errors that are slightly understated


def group_repeat_visits(rows: InputArrays, labels: Array | None) -> Array:
    """Return a star index for each of `rows`, at a level of 1. Repeat visits get equal indices.

    In a dense or noisy sample, different stars agree too. So an agreement counts only between rows
    with identical `labels`, (rows, targets), or for a row that agrees with just a few others.
    """
    row_count = len(rows.values)
    neighbours = _find_neighbours(rows.values)
    agrees = _find_agreeing_neighbours(rows, neighbours)
    is_evidence = ~agrees[:, -1:]  # the row disagrees with its farthest neighbour
    if labels is not None:
        has_same_labels = (labels[neighbours] == labels[:, None]).all(axis=2)
        is_evidence = is_evidence | has_same_labels

    row_indices, ranks = np.nonzero(agrees & is_evidence)
    edges = (row_indices, neighbours[row_indices, ranks])
    graph = sparse.coo_array((np.ones(len(row_indices)), edges), (row_count, row_count))
    _, group_indices = connected_components(graph)

    # A very large group is a chain of similar stars, so each of its rows gets a unique index.
    group_sizes = np.bincount(group_indices)[group_indices]
    is_chain = group_sizes > min(_MAX_VISITS, row_count // 10)
    group_indices = np.where(is_chain, row_count + np.arange(row_count), group_indices)
    return np.unique_inverse(group_indices).inverse_indices


def _find_neighbours(flux: Array) -> Array:
    """Return the indices of each row's approximately nearest rows, starting with the row itself."""
    row_count = len(flux)
    stride = math.ceil(row_count / _MAX_COMPONENT_ROWS)
    basis, _ = compute_principal_components(flux[::stride], min(_COMPONENT_COUNT, row_count // 2))
    points = flux @ basis
    _, neighbours = KDTree(points).query(points, min(_NEIGHBOUR_COUNT + 1, row_count), eps=0.5)
    return neighbours


def _find_agreeing_neighbours(rows: InputArrays, neighbours: Array) -> Array:
    """Return a mask of the `neighbours`, (rows, neighbours), that agree with their row."""
    stride = math.ceil(rows.values.shape[1] / _MAX_COMPARED_SAMPLES)
    subsampled_rows = rows.take(np.s_[:, ::stride])
    agrees = np.zeros(neighbours.shape, bool)

    def compare_rows(row_indices: Array, neighbour_count: int) -> None:
        for chunk in np.array_split(row_indices, 1 + len(row_indices) // _ROWS_PER_CHUNK):
            chunk_neighbours = neighbours[chunk, :neighbour_count]
            agrees[chunk, :neighbour_count] = _compute_agreement_mask(
                subsampled_rows, chunk, chunk_neighbours
            )

    # Most rows disagree even with the nearest other row, and skip the remaining comparisons.
    compare_rows(np.arange(len(neighbours)), 2)
    compare_rows(np.flatnonzero(agrees[:, 1]), neighbours.shape[1])
    return agrees


def _compute_agreement_mask(rows: InputArrays, row_indices: Array, neighbours: Array) -> Array:
    """Return whether each indexed row agrees with each of its `neighbours`, (indices, neighbours).

    Two spectra with errors agree if their χ² is acceptable, and others if their difference is white
    noise.
    """
    difference = rows.values[row_indices, None] - rows.values[neighbours]
    # The mean of a reduced χ², plus 3 standard deviations.
    max_chi_squared = 1 + 3 * np.sqrt(2 / rows.values.shape[1])
    white_variance = np.mean(np.diff(difference) ** 2, axis=2) / 2
    is_white = np.mean(difference**2, axis=2) <= np.sqrt(max_chi_squared) * white_variance
    if rows.errors is None:
        return is_white
    variance = rows.errors[row_indices, None] ** 2 + rows.errors[neighbours] ** 2
    chi_squared = np.mean(difference**2 / variance.clip(1e-20), axis=2)
    is_within_errors = chi_squared <= _CHI_SQUARED_TOLERANCE * max_chi_squared
    return np.where(variance.all(axis=2), is_within_errors, is_white)
