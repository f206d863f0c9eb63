"""Expose an instrument to the C API."""

import astropy.units as u

from ..._utils.validation import check_choice
from ...spectra.grid import get_grid
from ...spectra.units import get_density_power, split_wavelength
from ..instrument.design import Instrument
from .outputs import build_dispi_outputs, build_frame_outputs
from .renderer import Renderer


def create_handle(
    instrument: Instrument, wavelength: u.Quantity, flux_unit: u.UnitBase | str, output: str
) -> object:
    """Return the capsule of `Instrument.handle`, which documents the parameters."""
    if check_choice("output", output, ("frame", "dispi")) == "frame":
        outputs = build_frame_outputs(instrument, zeroth_order=False)
        summed_row_count = 1
        band_count = 0
    else:
        outputs = build_dispi_outputs(instrument, "sum")
        summed_row_count = instrument.extraction_rows
        band_count = len(instrument.bands)

    unit = u.Unit(flux_unit)
    get_density_power(unit)  # Raises ValueError unless the unit is a flux density.
    _, nm = split_wavelength(wavelength)
    renderer = Renderer(outputs, get_grid(nm), unit)
    return renderer.create_capsule(
        band_count,
        background=summed_row_count * instrument.background,
        read_noise=summed_row_count**0.5 * instrument.read_noise.value,
    )
