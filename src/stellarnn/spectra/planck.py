"""Planck's law."""

import numpy as np

from .._utils.validation import Array

_HC_OVER_K = 1.438777e7  # the second radiation constant, in nm K
_REFERENCE_NM = 500  # keeps the factor λ⁻⁵ near 1
_MAX_EXPONENT = 600  # exp overflows in float64 above 709


def compute_black_body(nm: Array | float, teff: Array | float) -> Array:
    """Return the F_λ of a black body of `teff` K at wavelengths `nm`, in arbitrary units.

    The arguments are broadcast against each other.
    """
    exponent = np.minimum(_HC_OVER_K / (nm * teff), _MAX_EXPONENT)
    return np.divide(nm, _REFERENCE_NM) ** -5 / np.expm1(exponent)
