"""Validation of quantities, and their conversion to plain arrays and scale factors.

Astropy's unit comparisons are slow next to reading a small file, so their results are cached.
"""

from functools import lru_cache
from itertools import product

import astropy.units as u
import numpy as np
from numpy.typing import ArrayLike

from .._utils.limits import MAX_SAMPLES
from .._utils.validation import Array, as_real_array, require_all, require_finite

F_LAMBDA = u.Unit("erg / (s cm2 nm)")

# Each kind of calibrated flux is a density in λ (power 1), in ln λ (0) or in 1/λ (-1).
_DENSITY_POWERS = {
    F_LAMBDA: 1,
    u.Unit("ph / (s cm2 nm)"): 1,
    u.Unit("erg / (s cm2)"): 0,
    u.Unit("erg / (s cm2 Hz)"): -1,
    u.Unit("ph / (s cm2 Hz)"): -1,
}
_COUNT_UNITS = u.ct, u.adu, u.DN, u.electron, u.ph
# Counts may be per second, per pixel and per wavelength, in any combination.
_COUNT_DENOMINATORS = [
    time * pixel * length
    for time, pixel, length in product((u.one, u.s), (u.one, u.pix), (u.one, u.nm))
]


def split_unit(name: str, quantity: u.Quantity, example_unit: str) -> tuple[Array, u.UnitBase]:
    """Return the values of `quantity`, with NaN where it is masked, and its unit.

    A list of quantities is converted to the unit of the first. `name` is the argument's name, and
    `example_unit` the code that the error message suggests if the unit is missing.
    """
    if _is_quantity_list(quantity):
        items = [split_unit(name, item, example_unit) for item in quantity]
        _, first_unit = items[0]
        rows = [item_unit.to(first_unit, values.astype(np.float64)) for values, item_unit in items]
        return as_real_array(name, rows), first_unit
    unit = getattr(quantity, "unit", None)
    if unit is None and isinstance(quantity, np.ma.MaskedArray):
        unit = getattr(quantity.data, "unit", None)  # a NumPy masked array wraps the quantity
    # Dimensionless flux is normalised, but a dimensionless wavelength only lacks its unit.
    if unit is None or (name == "wavelength" and unit is u.one):
        raise TypeError(
            f"{name} has no unit: give an Astropy quantity, such as {name} * {example_unit} "
            "(import astropy.units as u)"
        )
    return as_real_array(name, quantity), unit


def split_wavelength(wavelength: u.Quantity) -> tuple[u.Quantity, Array]:
    """Validate `wavelength`, and return a read-only float64 copy of it and its values in nm."""
    values, unit = split_unit("wavelength", wavelength, "u.nm")
    if not _is_spectral(unit):
        raise ValueError(f"wavelength must be a length, frequency or energy, not {unit}")
    if values.ndim != 1:
        raise ValueError(f"wavelength must have one axis, not the shape {values.shape}")
    if len(values) > MAX_SAMPLES:
        raise ValueError(f"a spectrum may have {MAX_SAMPLES:,} samples, not {len(values):,}")
    # Testing the minimum and maximum is fast; the slower checks then locate the invalid value.
    if not 0 < values.min(initial=1) <= values.max(initial=1) < np.inf:
        require_finite("wavelength", values)
        require_all("wavelength", values, values > 0, "positive")
    axis = np.array(values, dtype=np.float64) << unit
    axis.flags.writeable = False
    nm_per_unit = _get_nm_per_unit(unit)
    if nm_per_unit is None:
        return axis, axis.to_value(u.nm, u.spectral())
    return axis, axis.value * nm_per_unit


def make_uniform_wavelengths(start: float, stop: float, step: float) -> u.Quantity:
    """Return the wavelengths from `start` to `stop` nm inclusive, in steps of `step` nm."""
    if not 0 < start < stop or not (stop - start) / MAX_SAMPLES < step <= stop - start:
        raise ValueError(
            f"a grid cannot run from {start:g} to {stop:g} nm in steps of {step:g}; it needs "
            f"0 < start < stop, and 2 to {MAX_SAMPLES:,} samples"
        )
    rounding_margin = step / 1e6
    return np.arange(start, stop + rounding_margin, step) * u.nm


@lru_cache(maxsize=64)
def get_flux_kind(unit: u.UnitBase) -> str:
    """Return "calibrated flux", "normalised flux" or "counts" for `unit`, or raise ValueError."""
    if isinstance(unit, u.UnitBase):  # magnitudes and other logarithmic units are not
        if any(unit.is_equivalent(calibrated_unit) for calibrated_unit in _DENSITY_POWERS):
            return "calibrated flux"
        if unit.is_equivalent(u.one):
            return "normalised flux"
        for count_unit, denominator in product(_COUNT_UNITS, _COUNT_DENOMINATORS):
            if unit.is_equivalent(count_unit / denominator):
                return "counts"
    raise ValueError(
        "flux must be energy or photons per area and time, per wavelength or per frequency, "
        "or λF_λ (such as erg / (s cm2 Angstrom), Jy or W / m2), or counts, ADU or "
        f"dimensionless, not {unit}"
    )


@lru_cache(maxsize=64)
def get_density_power(unit: u.UnitBase) -> int:
    """Return 1, 0 or -1 if a flux in `unit` is a density in λ, in ln λ or in 1/λ.

    Counts and normalised flux are averaged over λ, so they give 1.
    """
    if get_flux_kind(unit) != "calibrated flux":
        return 1
    return next(
        power
        for calibrated_unit, power in _DENSITY_POWERS.items()
        if unit.is_equivalent(calibrated_unit)
    )


def compute_f_lambda_factor(unit: u.UnitBase, nm: Array) -> Array:
    """Return the factor that converts flux in `unit` to F_LAMBDA at each wavelength in `nm`."""
    flux_kind = get_flux_kind(unit)
    if flux_kind != "calibrated flux":
        raise ValueError(f"this operation needs calibrated flux, but the spectra hold {flux_kind}")
    return unit.to(F_LAMBDA, np.ones(len(nm)), u.spectral_density(nm << u.nm))


def compute_shape_factor(unit: u.UnitBase, nm: Array) -> Array:
    """Return `compute_f_lambda_factor(unit, nm)`, or ones for counts and normalised flux."""
    if get_flux_kind(unit) == "calibrated flux":
        return compute_f_lambda_factor(unit, nm)
    return np.ones(len(nm))


def broadcast_per_star(
    name: str, values: ArrayLike, star_count: int, low: float, high: float
) -> Array:
    """Validate the magnitudes `values`, and return them as float64 of shape (star_count,).

    `values`, the argument `name`, is one number or one per star, each from `low` to `high`.
    """
    if _is_quantity_list(values):
        values = u.Quantity(values)
    unit = getattr(values, "unit", None)
    if unit not in (None, u.mag, u.dimensionless_unscaled):
        raise ValueError(f"{name} must be in plain magnitudes (u.mag), not {unit}")
    array = as_real_array(name, values)
    if array.shape not in ((), (star_count,)):
        raise ValueError(
            f"{name} must be one number, or one for each of the {star_count} spectra, "
            f"not of the shape {array.shape}"
        )
    require_all(name, array, (array >= low) & (array <= high), f"from {low:g} to {high:g}")
    return np.broadcast_to(array.astype(np.float64), star_count)


def _is_quantity_list(values: object) -> bool:
    return isinstance(values, list | tuple) and len(values) > 0 and hasattr(values[0], "unit")


@lru_cache(maxsize=64)
def _is_spectral(unit: u.UnitBase) -> bool:
    return bool(unit.is_equivalent(u.nm, u.spectral()))


@lru_cache(maxsize=64)
def _get_nm_per_unit(unit: u.UnitBase) -> float | None:
    """Return the size of `unit` in nm, or None if it is not a length."""
    return float(unit.to(u.nm)) if unit.is_equivalent(u.nm) else None
