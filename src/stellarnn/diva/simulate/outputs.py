"""The quantities that the render kernel computes, as responses on the wavelength cells."""

from dataclasses import dataclass
from functools import lru_cache

import numpy as np
from scipy import sparse

from ..._utils.validation import Array
from ..instrument.design import Instrument
from ..instrument.extraction import build_extraction
from ..instrument.optics import Optics, build_optics

DISPI_TOLERANCE = 1e-3
_FRAME_TOLERANCE = 1e-6
_MIN_BASIS_VECTORS = 2


# Compared by identity, so that it can be a cache key although it contains arrays.
@dataclass(frozen=True, eq=False)
class OutputSpec:
    """A specification of the output arrays of a `Renderer`.

    Attributes
    ----------
    optics : Optics
        The optics on whose wavelength cells the responses are defined.
    responses : list of ndarray, each of shape (n_cells, n_values)
        Each gives one output array. If the instrument has bands, they follow as one more array.
    tolerance : float
        Terms below this fraction of a wavelength's peak response are dropped.
    expansion : sparse array of shape (n_frame_pixels, n_values), or None
        If given, there is one response, whose values this matrix expands to a whole frame. The
        frame is then the only output array.
    """

    optics: Optics
    responses: list[Array]
    tolerance: float
    expansion: sparse.sparray | None = None


@lru_cache(maxsize=8)
def build_dispi_outputs(instrument: Instrument, method: str) -> OutputSpec:
    """Return the specification of the DISPI, its photon variance and the bands, in that order.

    For the extraction `method` "sum", the photon variance equals the DISPI, and is omitted.
    """
    extraction = build_extraction(instrument, method)
    responses = [extraction.compute_response(power=1)]
    if method != "sum":
        responses.append(extraction.compute_response(power=2))
    return OutputSpec(build_optics(instrument), responses, DISPI_TOLERANCE)


@lru_cache(maxsize=2)
def build_frame_outputs(instrument: Instrument, *, zeroth_order: bool) -> OutputSpec:
    """Return the specification of a whole frame.

    Few wavelengths contribute to any one column, so a few basis vectors describe its profile across
    the rows. The kernel computes their coefficients, which the expansion converts to pixels.
    """
    optics = build_optics(instrument, zeroth_order=zeroth_order)
    column_response = optics.compute_column_response(slice(0, instrument.columns))

    # The profile is symmetric, so it is computed on one side, by distance from the central row.
    central_row = instrument.rows // 2
    row_distances = np.abs(np.arange(instrument.rows) - central_row)
    half_profile = optics.compute_row_fractions(slice(0, central_row + 1))[:, ::-1]

    peak_response = column_response.max(axis=1) * half_profile[:, 0]
    relative_response = column_response / np.where(peak_response > 0, peak_response, 1)[:, None]

    coefficient_responses = []
    column_expansions = []
    for column in range(instrument.columns):
        basis = _find_profile_basis(relative_response[:, column, None] * half_profile)
        coefficient_responses.append(column_response[:, column, None] * (half_profile @ basis))
        column_expansions.append(sparse.coo_array(basis[row_distances]))
    return OutputSpec(
        optics,
        responses=[np.hstack(coefficient_responses)],
        tolerance=_FRAME_TOLERANCE,
        expansion=sparse.block_diag(column_expansions),
    )


def _find_profile_basis(profiles: Array) -> Array:
    """Return an orthonormal (n_rows, n_vectors) basis that spans the (n_cells, n_rows) `profiles`.

    Vectors that contribute less than `_FRAME_TOLERANCE` to every pixel are dropped.
    """
    basis = np.linalg.eigh(profiles.T @ profiles).eigenvectors[:, ::-1]
    max_contribution = np.abs(profiles @ basis).max(axis=0) * np.abs(basis).max(axis=0)
    is_kept = max_contribution > _FRAME_TOLERANCE
    is_kept[:_MIN_BASIS_VECTORS] = True
    return basis[:, is_kept]
