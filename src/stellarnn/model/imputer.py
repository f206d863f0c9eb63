"""A factor model of the training spectra, from which missing samples are drawn."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np

from .._utils.threads import use_serial_blas
from .._utils.validation import Array


@dataclass(frozen=True)
class Imputer:
    """The parameters of the factor model that the kernel in _core/infer/impute.pyx applies.

    A spectrum, divided by its level and multiplied by `gain`, is modelled as ``basis @ factors``
    plus noise. The factors and the noise are standard normal. All arrays are float32.

    Attributes
    ----------
    gain : ndarray of shape (samples,)
        The inverse of the noise of each sample.
    level : ndarray of shape (samples,)
        The mean absolute value of each sample in the training set, in units of its noise.
    basis : ndarray of shape (samples, factors)
        The factor loadings.
    draws : ndarray of shape (imputations, factors)
        Fixed standard normal draws, which make the imputations reproducible. The first row is 0.
    """

    gain: Array
    level: Array
    basis: Array
    draws: Array

    @cached_property
    def whitened(self) -> Array:
        """The matrix Q, (samples, factors), for which the inverse covariance is ``I - Q @ Q.T``."""
        basis = self.basis.astype(np.float64).reshape(len(self.gain), -1)
        with use_serial_blas():
            cholesky_factor = np.linalg.cholesky(np.eye(basis.shape[1]) + basis.T @ basis)
            return np.ascontiguousarray(np.linalg.solve(cholesky_factor, basis.T).T, np.float32)
