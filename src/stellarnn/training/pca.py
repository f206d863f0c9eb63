"""Principal component analysis, with results that do not depend on the number of threads."""

import numpy as np

from .._utils.threads import use_serial_blas
from .._utils.validation import Array

_MAX_COLUMNS_FOR_EIGH = 1500  # wider data use a randomised SVD
_MIN_AMPLITUDE = 1e-6


def compute_principal_components(data: Array, component_count: int) -> tuple[Array, Array]:
    """Return the principal components of `data`, (rows, columns), without centring it.

    `component_count` is clipped to the range from 1 to the smaller dimension of `data`.

    Returns
    -------
    basis : ndarray of shape (columns, components)
        Orthonormal vectors, in order of decreasing amplitude.
    amplitudes : ndarray of shape (components,)
        The root mean square of the rows along each vector, which is always positive.
    """
    row_count, column_count = data.shape
    component_count = max(min(component_count, row_count, column_count), 1)
    with use_serial_blas():
        if column_count <= _MAX_COLUMNS_FOR_EIGH:
            data = data.astype(np.float64, copy=False)
            eigenvalues, eigenvectors = np.linalg.eigh(data.T @ data)  # in ascending order
            basis = eigenvectors[:, ::-1][:, :component_count]
            singular_values = np.sqrt(eigenvalues[::-1][:component_count].clip(0))
        else:
            from sklearn.utils.extmath import randomized_svd  # slow to import, and rarely needed

            _, singular_values, right_vectors = randomized_svd(
                data, component_count, n_iter=3, random_state=0
            )
            basis = right_vectors.T
    return basis, np.maximum(singular_values / np.sqrt(row_count), _MIN_AMPLITUDE)


def remove_projection(basis: Array, data: Array) -> Array:
    """Return the rows of `data` minus their projection on the orthonormal columns of `basis`."""
    with use_serial_blas():
        return data - data @ basis @ basis.T
