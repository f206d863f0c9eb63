"""Conversion of Gaia XP spectra from basis coefficients to sampled flux.

Each of Gaia's two photometers, BP and RP, describes a spectrum by its coefficients in a basis. The
sampled bases are in data/xp-bases.npz, which tools/build_xp_bases.py extracts from GaiaXPy.
"""

from functools import cache, cached_property, lru_cache
from importlib.resources import files
from typing import NamedTuple

import astropy.units as u
import numpy as np
from astropy.table import Table

from .._core.sim.expand import BASIS_PADDING, expand_coefficients
from .._utils.threads import choose_thread_count
from .._utils.validation import Array, as_contiguous
from .grid import Grid

FLUX_UNIT = u.Unit("W / (m2 nm)")
COEFFICIENT_COUNTS = {"dr3": {"bp": 55, "rp": 55}, "dr4": {"bp": 51, "rp": 55}}
# The column of `meta` that names the data release. Only spectra from after DR3 have it.
RELEASE_COLUMN = "data_release"

_FIRST_NM = 336
_LAST_NM = 1020
_STEP_NM = {"dr3": 2, "dr4": 1}
# The bases are divided by this, so that their squares do not underflow in float32.
_BASIS_SCALE = 1e-18


class Coefficients(NamedTuple):
    """The coefficients of one photometer. The row of a star without any is NaN."""

    values: Array  # (n, k)
    errors: Array | None = None  # (n, k)
    correlations: Array | None = None  # (n, k (k - 1) / 2), ordered as np.tril_indices(k, -1)


def get_release_wavelength(release: str) -> u.Quantity:
    """Return the wavelengths of the archive's sampled spectra for `release`, "dr3" or "dr4"."""
    return np.arange(_FIRST_NM, _LAST_NM + 1, _STEP_NM[release]) * u.nm


def get_releases(grid: Grid, meta: Table) -> set[str]:
    """Return the Gaia releases of spectra with this `grid` and `meta`, such as {"Gaia DR4"}.

    If `meta` names none, spectra on DR3's grid are from DR3, and others give an empty set.
    """
    if RELEASE_COLUMN in meta.columns:
        values = set(meta[RELEASE_COLUMN].tolist())
        releases = {value for value in values if str(value).startswith("Gaia DR")}
        if releases:
            return releases
    return {"Gaia DR3"} if _is_dr3_grid(grid) else set()


@np.errstate(invalid="ignore")  # an infinite coefficient gives NaN, which masks its samples
def sample_coefficients(release: str, bp: Coefficients, rp: Coefficients) -> tuple[Array, Array]:
    """Return the flux and its error for the coefficients `bp` and `rp`, like GaiaXPy's `calibrate`.

    Both are float32 of shape (n, n_samples) in FLUX_UNIT, at the wavelengths of `release`. Unknown
    errors are 0, and samples for which the star has no coefficients are NaN.
    """
    bp_photometer = _get_photometer(release, "bp")
    rp_photometer = _get_photometer(release, "rp")
    sample_count = len(get_release_wavelength(release))
    flux = np.empty((len(bp.values), sample_count), np.float32)
    error = np.zeros(flux.shape, np.float32)

    # BP covers the first samples and RP the last. RP overwrites their overlap, so BP's is copied.
    overlap = slice(sample_count - rp_photometer.sample_count, bp_photometer.sample_count)
    bp_photometer.write_samples(bp, flux, error, first_sample=0)
    bp_flux = flux[:, overlap].copy()
    bp_error = error[:, overlap].copy()
    rp_photometer.write_samples(rp, flux, error, first_sample=overlap.start)

    has_bp = np.isfinite(bp_flux)
    has_rp = np.isfinite(flux[:, overlap])
    # Where only one photometer has data, its weight is 1.
    bp_weight = np.where(has_bp & has_rp, _load_bases()[f"{release}_bp_share"], has_bp)

    def merge_overlap(bp_values: Array, rp_values: Array, combine: np.ufunc) -> Array:
        bp_term = np.where(has_bp, bp_weight * bp_values, 0)
        rp_term = np.where(has_rp, (1 - bp_weight) * rp_values, 0)
        return np.where(has_bp | has_rp, combine(bp_term, rp_term), np.nan)

    flux[:, overlap] = merge_overlap(bp_flux, flux[:, overlap], np.add)
    error[:, overlap] = merge_overlap(bp_error, error[:, overlap], np.hypot)

    # If a star has coefficients but lacks some of their errors, all its errors are unknown.
    for coefficients in (bp, rp):
        if coefficients.errors is not None:
            has_values = np.isfinite(coefficients.values[:, 0])
            error[has_values & np.isnan(coefficients.errors).any(axis=1)] = 0
    return flux, error


class _Photometer:
    """The sampled basis of one photometer, `band`, in one data `release`."""

    def __init__(self, release: str, band: str) -> None:
        arrays = _load_bases()
        key = f"{release}_{band}"
        self._basis = arrays[key] / _BASIS_SCALE  # (n_coefficients, n_samples)
        self.sample_count = self._basis.shape[1]
        padding = -self.sample_count % BASIS_PADDING  # the kernel reads whole vectors
        self._padded_basis = as_contiguous(np.pad(self._basis, ((0, 0), (0, padding))))
        # DR4 adds a correction to the coefficients, selected by the bin of the first one.
        self._correction_edges = arrays.get(f"{key}_edges")
        self._corrections = arrays.get(f"{key}_corrections")

    @cached_property
    def _covariance_weights(self) -> Array:
        """The weight of each entry of the coefficients' covariance in the variance of each sample.

        The shape is (n_samples, n_entries): first the diagonal, then the lower triangle.
        """
        rows, columns = np.tril_indices(len(self._basis), -1)
        weights = np.vstack([self._basis**2, 2 * self._basis[rows] * self._basis[columns]])
        return as_contiguous(weights.T, np.float32)

    def write_samples(
        self, coefficients: Coefficients, flux: Array, error: Array, first_sample: int
    ) -> None:
        """Write the samples of `coefficients` to `flux` and `error`, from column `first_sample`."""
        values = as_contiguous(coefficients.values, np.float64)
        if self._correction_edges is not None and self._corrections is not None:
            bins = np.searchsorted(self._correction_edges, values[:, 0], side="right")
            values = values + self._corrections[bins]
        errors = None if coefficients.errors is None else as_contiguous(coefficients.errors)
        correlations = None
        cost_per_star = self._basis.size
        if coefficients.correlations is not None:
            correlations = as_contiguous(coefficients.correlations)
            cost_per_star = self._covariance_weights.size
        expand_coefficients(
            self._padded_basis,
            self._covariance_weights,
            _BASIS_SCALE,
            values,
            errors,
            correlations,
            flux,
            error,
            first_sample,
            choose_thread_count(len(values) * cost_per_star, None),
        )


@cache
def _get_photometer(release: str, band: str) -> _Photometer:
    return _Photometer(release, band)


@cache
def _load_bases() -> dict[str, Array]:
    with (files(__package__) / "data" / "xp-bases.npz").open("rb") as file, np.load(file) as arrays:
        return dict(arrays)


@lru_cache(maxsize=16)
def _is_dr3_grid(grid: Grid) -> bool:
    dr3_nm = get_release_wavelength("dr3").value
    return grid.nm.shape == dr3_nm.shape and np.allclose(grid.nm, dr3_nm)
