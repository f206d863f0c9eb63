"""Conversion of a file's uncertainties to standard deviations.

The role of an uncertainty is "error" (σ), "variance" (σ²) or "ivar" (σ⁻²).
"""

import astropy.units as u
import numpy as np

from ..._utils.validation import Array
from ..column_roles import UNCERTAINTIES
from ..unit_aliases import parse_unit


def to_sigma(values: Array, role: str, out: Array | None = None) -> Array:
    """Convert `values` with the given `role` to σ. `out` receives the result of a conversion.

    An inverse variance of 0 gives infinity, and a negative value gives NaN. Both mask the sample.
    """
    if role == "error":
        return values
    with np.errstate(divide="ignore", invalid="ignore"):
        root = np.sqrt(values, out=out)
        return np.reciprocal(root, out=root) if role == "ivar" else root


def resolve_uncertainty(
    name: str, role: str, stated_unit: str | None, flux_unit: u.UnitBase
) -> tuple[str, u.UnitBase]:
    """Return the actual role of the column or extension `name`, and the unit of its σ.

    `role` is what the name suggests, but `stated_unit` takes precedence: an "error" in the square
    of `flux_unit` is a variance. Raise ValueError if the unit fits no role.
    """
    unit = parse_unit(str(stated_unit)) if stated_unit else flux_unit
    if unit == flux_unit:  # often a copy of the flux's header, so this does not imply σ
        return role, flux_unit
    if isinstance(unit, u.UnitBase):
        for candidate_role in (role, *UNCERTAINTIES):
            sigma_unit = unit ** (1 / UNCERTAINTIES[candidate_role])
            if sigma_unit.is_equivalent(flux_unit):
                return candidate_role, sigma_unit
    raise ValueError(
        f"the uncertainty {name} is in {stated_unit}, which does not match the flux in "
        f"{flux_unit}; name another with columns= or --column error=NAME"
    )


def to_error_quantity(sigma: Array, unit: u.UnitBase) -> u.Quantity | None:
    """Return `sigma` with `unit`, or None if it is all NaN, which means unknown errors."""
    # Testing the first value avoids a pass over the array in the usual case.
    is_all_nan = sigma.size > 0 and np.isnan(sigma.flat[0]) and np.isnan(sigma).all()
    return None if is_all_nan else sigma << unit
