"""The option `override_units`, for units that a format fixes and its files do not state."""

import astropy.units as u

from ...spectra.container import Spectra
from ..spectrum_file import SpectrumFile


def resolve_fixed_unit(source: SpectrumFile, quantity: str, unit: u.UnitBase) -> u.UnitBase:
    """Return the format's `unit` of `quantity`, unless the caller overrides it."""
    if not source.options.override_units:
        return unit
    return source.resolve_unit(quantity, None, unit.to_string())


def apply_unit_overrides(source: SpectrumFile, spectra: Spectra) -> Spectra:
    """Return the values of `spectra` in the units that the caller overrides, without conversion."""
    if not source.options.override_units:
        return spectra
    wavelength_unit = resolve_fixed_unit(source, "wavelength", spectra.wavelength.unit)
    flux, fixed_flux_unit, mask = spectra.get_arrays()
    flux_unit = resolve_fixed_unit(source, "flux", fixed_flux_unit)
    error = None if spectra.error_values is None else spectra.error_values << flux_unit
    wavelength = spectra.wavelength.value << wavelength_unit
    return Spectra(wavelength, flux << flux_unit, error, mask, spectra.meta)
