"""Simulate the differences between the spectra of real stars and their model atmospheres."""

from functools import cached_property
from importlib.resources import files

import numpy as np
from numpy.random import Generator
from scipy.spatial import KDTree

from .._utils.validation import Array
from ..spectra.atmospheres import Atmospheres, Cells
from ..spectra.container import Spectra
from ..spectra.reddening import compute_extinction_per_ebv

# Added to the errors of ln Teff, log g, [M/H] and E(B-V). Fits of real stars scatter this much more
# than any simulated error explains; tools/score_calspec.py measures it.
SYSTEMATIC_ERRORS = (0.026, 0.3, 0.19, 0.017)

# The standard deviation of each error's weight.
_RV_SIGMA = 0.3
_WAVE_SIGMA = 0.005  # relative to the flux, for the longest wave; shorter ones have less
_GRID_DIFFERENCE_SIGMA = 0.8  # in multiples of PHOENIX minus Kurucz
_OFFSET_SIGMA = 0.3  # in multiples of the mean offset of real stars from the models

_WAVE_COUNT = 16
SHARED_SHAPE_COUNT = 1 + _WAVE_COUNT
# The columns of the arrays that `ErrorShapes.draw` returns.
_RV_COLUMN = 0
_WAVE_COLUMNS = slice(1, SHARED_SHAPE_COUNT)
_GRID_DIFFERENCE_COLUMN = SHARED_SHAPE_COUNT
_OFFSET_COLUMN = SHARED_SHAPE_COUNT + 1

# Outside this range, each shape keeps the value that it has at the nearest end.
_MIN_WAVELENGTH_NM, _MAX_WAVELENGTH_NM = 190, 1250
_DISTANCE_WEIGHTS = (30, 0.5, 1)  # of log10 Teff, log g and [M/H], in the nearest-node search


class ErrorShapes:
    """A basis of model errors at the wavelengths `nm`. Each error is a weighted shape in ln flux.

    Attributes
    ----------
    shapes : ndarray of shape (shapes, samples)
        The first `SHARED_SHAPE_COUNT` rows apply to all stars: the derivative of the extinction
        with respect to R(V), and smooth waves. They are followed by the difference between two
        model grids at each of some nodes, and then by the mean offset of real stars from the
        models at each of some other nodes. A star uses the nearest node of each set.
    shared_shapes : ndarray of shape (SHARED_SHAPE_COUNT, samples)
        The first rows of `shapes`.
    """

    def __init__(self, nm: Array) -> None:
        nm = nm.clip(_MIN_WAVELENGTH_NM, _MAX_WAVELENGTH_NM)
        path = files(__package__) / "data" / "differences.npz"
        with path.open("rb") as file, np.load(file) as stored:
            self._difference_nodes = KDTree(stored["labels"] * _DISTANCE_WEIGHTS)
            self._offset_nodes = KDTree(stored["offset_labels"] * _DISTANCE_WEIGHTS)
            self._stored_nm = stored["nm"]
            self._millidex = np.vstack([stored["millidex"], stored["offset_millidex"]])
        self._nm = nm
        self.shared_shapes = np.vstack([_compute_rv_derivative(nm), _compute_waves(nm)])

    @cached_property
    def shapes(self) -> Array:
        """All shapes, which take 7 kB per sample."""
        indices = SHARED_SHAPE_COUNT + np.arange(len(self._millidex))
        return np.vstack([self.shared_shapes, self.interpolate_node_shapes(indices)])

    def interpolate_node_shapes(self, indices: Array) -> Array:
        """Return `shapes[indices]`, for `indices` of nodes, without computing the other shapes."""
        nodes, node_indices = np.unique(indices - SHARED_SHAPE_COUNT, return_inverse=True)
        millidex = [np.interp(self._nm, self._stored_nm, row) for row in self._millidex[nodes]]
        return (np.array(millidex) * np.log(10) / 1000)[node_indices]

    def draw(self, stars: Array, rng: Generator) -> tuple[Array, Array]:
        """Return the indices into `shapes` of each star's errors, and their random weights.

        `stars` has the columns log10 Teff, log g, [M/H] and E(B-V). Both results have the shape
        (stars, SHARED_SHAPE_COUNT + 2).
        """
        star_count = len(stars)
        scaled_labels = stars[:, :3] * _DISTANCE_WEIGHTS
        ebv = stars[:, 3]
        _, difference_node = self._difference_nodes.query(scaled_labels)
        _, offset_node = self._offset_nodes.query(scaled_labels)
        indices = np.column_stack(
            [
                np.tile(np.arange(SHARED_SHAPE_COUNT), (star_count, 1)),
                SHARED_SHAPE_COUNT + difference_node,
                SHARED_SHAPE_COUNT + self._difference_nodes.n + offset_node,
            ]
        )

        weights: Array = rng.standard_normal(np.shape(indices))
        weights[:, _RV_COLUMN] *= _RV_SIGMA * ebv
        weights[:, _WAVE_COLUMNS] *= _WAVE_SIGMA * rng.lognormal(-0.125, 0.5, (star_count, 1))
        weights[:, _GRID_DIFFERENCE_COLUMN] *= _GRID_DIFFERENCE_SIGMA
        weights[:, _OFFSET_COLUMN] = 1 + _OFFSET_SIGMA * weights[:, _OFFSET_COLUMN]
        return indices, weights


def _compute_rv_derivative(nm: Array) -> Array:
    """Return d(ln flux) / dR(V) for E(B-V) = 1, as a central difference at R(V) = 3.1."""
    magnitudes = compute_extinction_per_ebv(nm, 3.4) - compute_extinction_per_ebv(nm, 2.8)
    return -0.4 * np.log(10) * magnitudes / 0.6


def _compute_waves(nm: Array) -> Array:
    """Return (_WAVE_COUNT, samples) cosines in ln λ, whose amplitudes fall with their order."""
    order = np.arange(1, _WAVE_COUNT + 1)[:, None]
    log_range = np.log(_MAX_WAVELENGTH_NM / _MIN_WAVELENGTH_NM)
    phase = np.pi * order * np.log(nm / _MIN_WAVELENGTH_NM) / log_range
    return np.cos(phase) / np.sqrt(order)


class ModelError:
    """An interpolator of `atmospheres` that adds random errors to each spectrum.

    The error shapes are appended to the table of models, so one blend interpolates and adds them.
    """

    def __init__(self, atmospheres: Atmospheres) -> None:
        self._errors = ErrorShapes(atmospheres.library.grid.nm)
        self._model_count = len(atmospheres.labels)
        self._atmospheres = atmospheres.append_shapes(self._errors.shapes)

    def simulate_spectra(self, stars: Array, cells: Cells, rng: Generator) -> Spectra:
        """Return the spectra of `stars`, which lie in the grid's `cells`, with model errors.

        `stars` is as in `ErrorShapes.draw`. The spectra include each star's deviation from
        R(V) = 3.1, but the caller must still apply the reddening with R(V) = 3.1 itself.
        """
        shape_indices, shape_weights = self._errors.draw(stars, rng)
        indices = np.hstack([cells.model_index, self._model_count + shape_indices])
        weights = np.hstack([cells.weight, shape_weights])
        return self._atmospheres.blend_models(Cells(indices, weights, cells.density), threads=1)
