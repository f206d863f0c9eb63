"""Interstellar extinction."""

import extinction

from .._utils.validation import Array

MAX_EBV = 10  # the largest accepted |E(B-V)|, in magnitudes
# The accepted range of R(V) = A(V) / E(B-V).
MIN_RV = 2
MAX_RV = 6


def compute_extinction_per_ebv(nm: Array, rv: float = 3.1) -> Array:
    """Return A(λ) / E(B-V) at wavelengths `nm` for R(V) = `rv` (Fitzpatrick 1999, PASP 111, 63)."""
    # The arguments are the wavelength in Å, A(V) and R(V). For E(B-V) = 1, A(V) equals R(V).
    return extinction.fitzpatrick99(10.0 * nm, rv, rv)


def compute_dust_transmission(ebv: Array | float, extinction_per_ebv: Array) -> Array:
    """Return the fraction of the flux that passes the dust, 10 ** (-0.4 A(λ)).

    `ebv` is broadcast against `extinction_per_ebv`, the curve from `compute_extinction_per_ebv`.
    """
    return 10 ** (-0.4 * ebv * extinction_per_ebv)
