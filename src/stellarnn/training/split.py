"""Splitting labelled spectra into training, validation and test sets, star by star."""

from enum import IntEnum

import numpy as np
from astropy.table import Table
from numpy.random import Generator
from scipy import sparse
from scipy.sparse.csgraph import connected_components

from .._utils.validation import Array
from ..model.targets import Classes
from ..tables.identifiers import find_identifiers
from .labels import MIN_STAR_COUNT, Labels
from .repeat_visits import group_repeat_visits
from .usable_spectra import UsableSpectra

# The preferred count is clipped to the two fractions of all stars, and then to the maximum count.
_PREFERRED_HELD_OUT_COUNT = 600
_MIN_HELD_OUT_FRACTION = 0.12
_MAX_HELD_OUT_FRACTION = 0.2
_MAX_HELD_OUT_COUNT = 40_000


class Subset(IntEnum):
    """The use of a spectrum. Validation selects the best epoch and calibrates; test scores."""

    TRAINING = 0
    VALIDATION = 1
    TEST = 2


def assign_subsets(meta: Table, usable: UsableSpectra, labels: Labels, rng: Generator) -> Array:
    """Return the `Subset` of each usable spectrum. `meta` and `labels` are those of all spectra.

    Spectra of one star stay together, and each class keeps most of its stars for training.
    """
    star_indices = _group_by_star(meta, usable, labels, rng)
    _, first_rows = np.unique(star_indices, return_index=True)
    star_count = len(first_rows)
    if star_count < MIN_STAR_COUNT:
        raise ValueError(
            f"training needs {MIN_STAR_COUNT} different stars, but by their names and fluxes these "
            f"{len(star_indices)} spectra are of {star_count}"
        )

    # A stratum holds the stars that have the same class, or the same labels missing.
    patterns = labels.values if isinstance(labels.outputs, Classes) else labels.weight
    star_patterns = patterns[usable.indices[first_rows]] > 0
    _, strata = np.unique(star_patterns, axis=0, return_inverse=True)
    held_out_stars = _draw_held_out_stars(strata.ravel(), rng)
    if len(held_out_stars) < 2:
        raise ValueError(
            f"too few of the {star_count} stars have the same class to hold any out; "
            "merge classes, or add stars"
        )
    star_subsets = np.full(star_count, Subset.TRAINING)
    star_subsets[held_out_stars[0::2]] = Subset.VALIDATION
    star_subsets[held_out_stars[1::2]] = Subset.TEST
    return star_subsets[star_indices]


def _draw_held_out_stars(strata: Array, rng: Generator) -> Array:
    """Return the indices of a random, evenly spaced sample of the stars sorted by `strata`."""
    star_count = len(strata)
    min_fraction = min(_MIN_HELD_OUT_FRACTION, _MAX_HELD_OUT_COUNT / star_count)
    fraction = np.clip(_PREFERRED_HELD_OUT_COUNT / star_count, min_fraction, _MAX_HELD_OUT_FRACTION)
    order = np.lexsort((rng.random(star_count), strata))
    is_sampled = np.diff(np.floor(fraction * np.arange(star_count + 1))) > 0
    # The first star of each stratum always trains, so that no class is lost.
    is_first_of_stratum = np.append(True, np.diff(strata[order]) != 0)
    return order[is_sampled & ~is_first_of_stratum]


def _group_by_star(meta: Table, usable: UsableSpectra, labels: Labels, rng: Generator) -> Array:
    """Return a star index per usable spectrum, equal for copies, visits and equal identifiers."""
    flux = usable.rows.values
    random_projections = np.einsum("ij,j", flux, rng.random(flux.shape[1]))  # equal for copies
    _, star_indices = np.unique(random_projections, return_inverse=True)

    label_values = labels.values[usable.indices]
    if isinstance(labels.outputs, Classes):
        # Many stars have the same class, so equal labels are no evidence of a repeated visit.
        class_count = label_values.shape[1]
        visit_groups = group_repeat_visits(usable.rows, None)
    else:
        class_count = 1
        visit_groups = group_repeat_visits(usable.rows, label_values)
    star_indices = _merge_groups(star_indices, visit_groups)

    for column_name in find_identifiers(name for name in meta.colnames if name != "file"):
        identifiers = _get_identifier_texts(meta, column_name, usable.indices)
        _, first_rows, name_groups = np.unique(identifiers, return_index=True, return_inverse=True)
        # A column with few distinct values may name grids or classes. It names stars only if it
        # has more values than there are classes, and rows with one value have the same labels.
        name_count = len(first_rows)
        has_consistent_labels = (label_values[first_rows[name_groups]] == label_values).all()
        if name_count >= MIN_STAR_COUNT or (name_count > class_count and has_consistent_labels):
            star_indices = _merge_groups(star_indices, name_groups)
    return star_indices


def _get_identifier_texts(meta: Table, column_name: str, row_indices: Array) -> Array:
    """Return a column's cells as text, with a unique placeholder for each empty one."""
    texts = np.ma.filled(np.ma.asarray(meta[column_name]).astype(str), "")[row_indices]
    placeholders = np.strings.add("\0", np.arange(len(texts)).astype(str))
    return np.where(texts == "", placeholders, texts)


def _merge_groups(first_groups: Array, second_groups: Array) -> Array:
    """Return a group index per row, equal for the rows that either grouping connects."""
    row_count = len(first_groups)
    # In this bipartite graph the nodes are groups, and each row links its two groups.
    edges = (second_groups, row_count + first_groups)
    graph = sparse.coo_array((np.ones(row_count), edges), (2 * row_count, 2 * row_count))
    _, components = connected_components(graph)
    return np.unique_inverse(components[second_groups]).inverse_indices
