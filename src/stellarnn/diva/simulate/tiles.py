"""Convert a chain of matrices to the sparse tiles that the render kernel multiplies.

The kernel (_core/sim/render.pyx) works on a panel of stars. A *line* of the panel holds one value
for each star. The first lines are the reddened flux samples. A *tile* computes up to
`RENDER_TILE_SIZE` new values, as weighted sums of the same earlier lines; each such earlier line is
a *term*. Inner tiles append their results to the panel, and the last inner line is the flux in the
reference band. The remaining tiles compute the columns of the output arrays.
"""

import math
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from ..._core.sim.render import RENDER_TILE_SIZE
from ..._utils.validation import Array

_GROUP_SIZE = 12  # the number of adjacent lines that are compressed together
_POLYNOMIAL_COUNT = 2  # the level and the slope of a group, which are kept exactly
_FLOATS_PER_CACHE_LINE = 16


@dataclass
class Operator:
    """A linear map from spectra to output arrays, in the layout that the render kernel reads.

    Attributes
    ----------
    column_count : int
        The number of columns of the flux array.
    first_sample, sample_count : int
        The range of those columns that the operator reads.
    inner_line_count : int
        The number of lines in the panel: the samples, and the results of the inner tiles.
    output_widths : list of int
        The number of columns of each output array.
    log2_attenuation : ndarray, shape (sample_count,) padded to whole cache lines
        The base-2 logarithm of the fraction of each sample that passes dust with E(B-V) = 1.
    tile_width : ndarray, shape (n_tiles,)
        The number of results of each tile.
    tile_start : ndarray, shape (n_tiles + 1,)
        The index of each tile's first term, followed by the total number of terms.
    input_line : ndarray, shape (n_terms,)
        The line that each term reads.
    weights : ndarray, shape (n_terms, RENDER_TILE_SIZE)
        The weight of each term in each result of its tile.
    """

    column_count: int
    first_sample: int
    sample_count: int
    inner_line_count: int
    output_widths: list[int]
    log2_attenuation: NDArray[np.float32]
    tile_width: NDArray[np.int32]
    tile_start: NDArray[np.int64]
    input_line: NDArray[np.int32]
    weights: NDArray[np.float32]


class _TiledMatrix(NamedTuple):
    """The tiles of one matrix. `term_counts` is per tile; see `Operator` for the other fields."""

    tile_width: Array
    term_counts: Array
    input_line: Array
    weights: Array


class OperatorBuilder:
    """Build an `Operator` from matrices that are applied one after another.

    Call `add_matrix` and `compress` for intermediate results, then `add_reference` once, then
    `add_output` for each output array, and finally `build`.

    Parameters
    ----------
    column_count : int
        The number of columns of the flux array.
    used_samples : ndarray of int
        The columns that contribute to any result.
    """

    def __init__(self, column_count: int, used_samples: Array) -> None:
        self._column_count = column_count
        self._first_sample = int(used_samples.min())
        self._sample_count = int(used_samples.max()) + 1 - self._first_sample
        self._line_count = self._sample_count
        self._inner_line_count = self._sample_count
        self._output_widths: list[int] = []
        self._matrices: list[_TiledMatrix] = []

    def get_sample_lines(self, samples: Array) -> Array:
        """Return the lines that hold the flux columns `samples`."""
        return samples - self._first_sample

    def add_matrix(
        self, matrix: Array | sparse.sparray, input_lines: Array, groups: Array | None = None
    ) -> Array:
        """Append the product of `matrix` with `input_lines`, and return the lines of its results.

        `matrix` has shape (n_results, n_input_lines). `groups` is a sorted label for each result.
        Results with different labels never share a tile.
        """
        entries = sparse.coo_array(matrix)
        result_count = entries.shape[0]

        # Assign each result to a slot of a tile. Each group starts a new tile.
        index_in_group = np.arange(result_count)
        if groups is not None:
            index_in_group -= np.searchsorted(groups, groups)
        result_slots = index_in_group % RENDER_TILE_SIZE
        result_tiles = np.cumsum(result_slots == 0) - 1

        # There is one term for each distinct pair of tile and input among the non-zero entries.
        entry_keys = result_tiles[entries.row] * len(input_lines) + entries.col
        term_keys, entry_terms = np.unique(entry_keys, return_inverse=True)
        term_tiles, term_inputs = np.divmod(term_keys, len(input_lines))
        weights = np.zeros((len(term_keys), RENDER_TILE_SIZE), np.float32)
        weights[entry_terms, result_slots[entries.row]] = entries.data

        tile_width = np.bincount(result_tiles)
        term_counts = np.bincount(term_tiles, minlength=len(tile_width))
        self._matrices.append(
            _TiledMatrix(tile_width, term_counts, input_lines[term_inputs], weights)
        )

        result_lines = self._line_count + np.arange(result_count)
        self._line_count += result_count
        return result_lines

    def compress(
        self, matrices: list[Array], input_lines: Array, tolerance: float
    ) -> tuple[list[Array], Array]:
        """Append a change of basis, after which `matrices` are sparse.

        Adjacent wavelengths illuminate nearly the same pixels. So each group of `input_lines` is
        rotated into its level, its slope, and the singular vectors of the remainder. The level and
        the slope carry the continuum, and are kept for every result. The other vectors carry
        spectral lines, and are kept only near the group's image on the detector, where they exceed
        `tolerance` times a wavelength's peak response.

        Parameters
        ----------
        matrices : list of ndarray, each of shape (n_results, n_input_lines)
        input_lines : ndarray, shape (n_input_lines,)
        tolerance : float

        Returns
        -------
        sparse_matrices : list of ndarray, each of shape (n_results, n_new_lines)
        new_lines : ndarray, shape (n_new_lines,)
            The lines that replace `input_lines` as the input of `sparse_matrices`.
        """
        # Normalise the response to each input line to a peak of 1, which `tolerance` refers to.
        blocks = _split_into_groups(matrices)
        peak_response = np.abs(blocks).max(axis=2, keepdims=True)
        blocks /= np.where(peak_response > 0, peak_response, 1)

        basis = _find_group_bases(blocks, peak_response)
        rotated_blocks = basis.mT @ blocks
        _zero_small_tiles(rotated_blocks, tolerance)

        # Each basis vector that still contributes to some result becomes a new line.
        line_groups, line_vectors = np.nonzero(rotated_blocks.any(axis=2))
        new_line_count = len(line_groups)
        weights = (basis * peak_response)[line_groups, :, line_vectors]
        rows, index_in_group = np.nonzero(weights)
        columns = line_groups[rows] * _GROUP_SIZE + index_in_group
        projection = sparse.coo_array(
            (weights[rows, index_in_group], (rows, columns)),
            shape=(new_line_count, len(input_lines)),
        )
        new_lines = self.add_matrix(projection, input_lines, line_groups)

        # Undo the stacking and the padding of `_split_into_groups`.
        result_count = len(matrices[0])
        responses = rotated_blocks[line_groups, line_vectors]
        responses = responses.reshape(new_line_count, len(matrices), -1)[:, :, :result_count]
        return list(responses.transpose(1, 2, 0)), new_lines

    def add_reference(self, band_weights: Array, input_lines: Array) -> None:
        """Append the flux in the reference band, by which the kernel divides every output."""
        self.add_matrix(band_weights[None], input_lines)
        self._inner_line_count = self._line_count

    def add_output(self, matrix: Array | sparse.sparray, input_lines: Array) -> None:
        """Append an output array: the product of `matrix` with `input_lines`."""
        result_lines = self.add_matrix(matrix, input_lines)
        self._output_widths.append(len(result_lines))

    def build(self, log2_attenuation: Array) -> Operator:
        """Return the operator. `log2_attenuation` has one value for each flux column."""
        tile_width = np.concatenate([matrix.tile_width for matrix in self._matrices])
        term_counts = np.concatenate([matrix.term_counts for matrix in self._matrices])
        input_line = np.concatenate([matrix.input_line for matrix in self._matrices])
        weights = np.concatenate([matrix.weights for matrix in self._matrices])

        samples = slice(self._first_sample, self._first_sample + self._sample_count)
        padding = -self._sample_count % _FLOATS_PER_CACHE_LINE
        return Operator(
            column_count=self._column_count,
            first_sample=self._first_sample,
            sample_count=self._sample_count,
            inner_line_count=self._inner_line_count,
            output_widths=self._output_widths,
            log2_attenuation=np.pad(log2_attenuation[samples], (0, padding)).astype(np.float32),
            tile_width=tile_width.astype(np.int32),
            tile_start=np.append(0, np.cumsum(term_counts)).astype(np.int64),
            input_line=input_line.astype(np.int32),
            weights=weights,
        )


def _split_into_groups(matrices: list[Array]) -> Array:
    """Return the transposed `matrices` side by side, as (n_groups, `_GROUP_SIZE`, n_results).

    Zeros pad the inputs to whole groups, and the results of each matrix to whole tiles.
    """
    result_count, input_count = matrices[0].shape
    group_count = math.ceil(input_count / _GROUP_SIZE)
    padded_result_count = math.ceil(result_count / RENDER_TILE_SIZE) * RENDER_TILE_SIZE
    padded = np.zeros((group_count * _GROUP_SIZE, len(matrices), padded_result_count))
    for index, matrix in enumerate(matrices):
        padded[:input_count, index, :result_count] = matrix.T
    return padded.reshape(group_count, _GROUP_SIZE, -1)


def _find_group_bases(blocks: Array, peak_response: Array) -> Array:
    """Return an orthonormal basis for each group, as (n_groups, `_GROUP_SIZE`, n_vectors).

    The first `_POLYNOMIAL_COUNT` vectors span the polynomials, weighted by `peak_response`. The
    others are the singular vectors of the part of `blocks` that is orthogonal to those.
    """
    polynomials = np.vander(np.arange(_GROUP_SIZE), _POLYNOMIAL_COUNT, increasing=True)
    basis = np.linalg.qr(peak_response * polynomials, mode="complete").Q
    complement = basis[:, :, _POLYNOMIAL_COUNT:]
    remainder = complement.mT @ blocks
    rotation = np.linalg.eigh(remainder @ remainder.mT).eigenvectors
    basis[:, :, _POLYNOMIAL_COUNT:] = complement @ rotation
    return basis


def _zero_small_tiles(rotated_blocks: Array, tolerance: float) -> None:
    """Set to 0, in place, the tiles of non-polynomial vectors that are all below `tolerance`."""
    tiles = rotated_blocks.reshape(len(rotated_blocks), _GROUP_SIZE, -1, RENDER_TILE_SIZE)
    optional_tiles = tiles[:, _POLYNOMIAL_COUNT:]
    optional_tiles[np.abs(optional_tiles).max(axis=3) < tolerance] = 0
