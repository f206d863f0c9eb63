"""A basis of smooth curves, for fitting or varying the continuum of a spectrum."""

import numpy as np
from numpy.polynomial import legendre

from .._utils.validation import Array

_MAX_DEGREE = 12
_MIN_SAMPLES_PER_DEGREE = 8


def build_legendre_basis(wavelength_nm: Array, degree: int = _MAX_DEGREE) -> Array:
    """Return the Legendre polynomials in ln(wavelength), without the constant one.

    `wavelength_nm` has shape (samples,), and the result has shape (samples, degrees). `degree` is
    the highest degree, which is lowered if there are few samples.
    """
    log_range = np.log([wavelength_nm.min(), wavelength_nm.max()])
    position = np.interp(np.log(wavelength_nm), log_range, [-1, 1])
    supported_degree = int(np.clip(len(wavelength_nm) // _MIN_SAMPLES_PER_DEGREE, 1, degree))
    return legendre.legvander(position, supported_degree)[:, 1:]
