"""Synthetic magnitudes in the passbands of Bessell, 2MASS, Gaia and Euclid."""

from functools import cache, lru_cache
from importlib.resources import files

import astropy.units as u
import numpy as np

from .._utils.validation import Array, check_choice
from .grid import Grid, format_range
from .interpolation import MAX_INTERPOLATED_FRACTION, interpolate_masked
from .units import compute_f_lambda_factor

# The mean F_λ under each response curve at magnitude 0, in erg/s/cm²/nm.
ZERO_POINTS = {
    # Bessell: CALSPEC's Vega has magnitude 0.03.
    "U": 4.2015e-8,
    "B": 6.5338e-8,
    "V": 3.7241e-8,
    "R": 2.2177e-8,
    "I": 1.155e-8,
    # 2MASS: Vega has −0.001, 0.019 and −0.017.
    "J": 3.0861e-9,
    "H": 1.1391e-9,
    "K": 4.139e-10,
    # Gaia: Vega has 0.023.
    "G": 2.5578e-8,
    # Euclid: AB magnitudes.
    "YE": 9.3327e-9,
    "JE": 5.8532e-9,
    "HE": 3.4819e-9,
}
_CELL_WIDTH_NM = 0.25  # the step on which a response curve is integrated
_PASSBAND_DTYPE = np.dtype([("band", "U2"), ("nm", "f8"), ("response", "f8")])


def check_band(band: object) -> str:
    """Return the name `band` in upper case, or raise ValueError if it is unknown."""
    return check_choice("band", band.upper() if isinstance(band, str) else band, ZERO_POINTS)


def get_band_range(band: str) -> tuple[float, float]:
    """Return the first and the last wavelength of `band`, in nm."""
    edges, _ = _load_passband(band)
    return edges[0], edges[-1]


@lru_cache(maxsize=32)
def compute_band_weights(band: str, grid: Grid) -> Array:
    """Return the weights (n_samples,) that map F_λ on `grid` to the flux in `band`.

    For F_λ in erg/s/cm²/nm, the weighted sum is 1 at magnitude 0. Raise ValueError if `grid` does
    not span the band, or if its gaps hold more than MAX_INTERPOLATED_FRACTION of the response.
    """
    edges, response = _load_passband(band)
    gap_weights = response @ grid.build_gap_overlap_matrix(edges[:-1], edges[1:])
    covers_start = grid.lower[0] <= edges[0] + _CELL_WIDTH_NM
    covers_stop = grid.upper[-1] >= edges[-1] - _CELL_WIDTH_NM
    if not (covers_start and covers_stop) or gap_weights.sum() > MAX_INTERPOLATED_FRACTION:
        raise ValueError(
            f"the {band} band needs {format_range(edges[0], edges[-1])}, "
            f"but the spectra cover {grid.format_coverage()}"
        )
    bin_weights = response @ grid.build_overlap_matrix(edges[:-1], edges[1:])
    return (bin_weights + gap_weights) / ZERO_POINTS[band]


def compute_magnitude(
    band: str, grid: Grid, flux: Array, unit: u.UnitBase, mask: Array | None
) -> Array:
    """Return the magnitudes (n,) in `band` of `flux`, (n, n_samples) in `unit` on `grid`.

    Samples in `mask` are interpolated. The result is NaN if they hold more than
    MAX_INTERPOLATED_FRACTION of the band's weight, or if the flux in the band is not positive.
    """
    band_weights = compute_band_weights(check_band(band), grid)
    first, last = np.flatnonzero(band_weights)[[0, -1]]
    in_band = slice(first, last + 1)
    weights = (band_weights * compute_f_lambda_factor(unit, grid.nm))[in_band]
    # Unlike BLAS, einsum gives a row the same bits whatever the other rows are.
    band_flux = np.einsum("ij,j", flux[:, in_band], weights)
    if mask is not None:
        max_interpolated_weight = MAX_INTERPOLATED_FRACTION * band_weights.sum()
        for filled in interpolate_masked(grid, flux, mask):
            is_reliable = filled.is_interpolated @ band_weights <= max_interpolated_weight
            filled_band_flux = np.einsum("ij,j", filled.flux[:, in_band], weights)
            band_flux[filled.rows] = np.where(is_reliable, filled_band_flux, np.nan)
    return -2.5 * np.log10(np.where(band_flux > 0, band_flux, np.nan))


@cache
def _load_passband(band: str) -> tuple[Array, Array]:
    """Return the cell edges in nm of `band`, and the response in each cell, with integral 1."""
    with (files(__package__) / "data" / "passbands.txt").open(encoding="utf-8") as file:
        passbands = np.loadtxt(file, dtype=_PASSBAND_DTYPE)
    curve = passbands[passbands["band"] == band]
    edges = np.arange(curve["nm"][0], curve["nm"][-1] + _CELL_WIDTH_NM / 2, _CELL_WIDTH_NM)
    centres = edges[:-1] + _CELL_WIDTH_NM / 2
    # The curves are energy responses, so they already include the factor λ of photon counting.
    response = np.interp(centres, curve["nm"], curve["response"])
    return edges, response / (response.sum() * _CELL_WIDTH_NM)
