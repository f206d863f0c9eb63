"""`ReadOptions`: the caller's settings for reading files."""

from collections.abc import Mapping
from dataclasses import dataclass

import astropy.units as u

from .._utils.validation import check_choice
from .column_roles import ROLES
from .unit_aliases import parse_unit


@dataclass(frozen=True)
class ReadOptions:
    """The arguments of `stellarnn.read`, with the units and the roles validated."""

    wavelength_unit: str | u.UnitBase | None = None
    flux_unit: str | u.UnitBase | None = None
    format: str | None = None
    columns: Mapping[str, str] | None = None
    join: bool = False
    # Set when the continuum will be ignored. Flux without a unit is then taken to be in counts.
    any_flux: bool = False
    override_units: bool = False

    def __post_init__(self) -> None:
        units = {"wavelength_unit": self.wavelength_unit, "flux_unit": self.flux_unit}
        for name, unit in units.items():
            if unit is not None and parse_unit(unit) is None:
                raise ValueError(f"{name} is {unit!r}, which is not a valid unit")
        if self.override_units and self.wavelength_unit is None and self.flux_unit is None:
            raise ValueError("override_units needs a wavelength_unit or a flux_unit to apply")
        if not self.columns:
            return
        if not isinstance(self.columns, Mapping):
            raise TypeError(
                f'columns must be a mapping such as {{"flux": "SCI"}}, not {self.columns!r}'
            )
        for role in self.columns:
            check_choice("a role in columns", role, ROLES)
