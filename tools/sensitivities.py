"""Simulate the limiting magnitudes of the instrument presets, as the missions define them."""

from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import astropy.units as u
import numpy as np
from scipy.optimize import brentq

import stellarnn as snn
from stellarnn import diva
from stellarnn.diva.instrument.optics import build_optics

WAVELENGTH_NM = np.arange(200.0, 2100, 0.2)
AB_ZERO_POINT_JY = 3631

# The published AB magnitudes for S/N 5 in one pixel in one hour, by preset and wavelength in nm.
ROMAN_LIMITS = {
    "roman": {1200: 21.6, 1400: 21.5, 1600: 21.2, 1800: 20.8},
    "roman-prism": {1000: 23.2, 1200: 23.4, 1600: 23.3},
}
ROMAN_FRAMES_PER_HOUR = 21

CSST_LIMIT = 23.0
CSST_BANDS_NM = {"GU": (255, 400), "GV": (400, 620), "GI": (620, 1000)}

# Euclid's limit is the flux of an emission line, in erg/s/cm². Here it defines magnitude 0.
EUCLID_LINE_FLUX = 2e-16
EUCLID_LINE_NM = 1600
EUCLID_LINE_SIGMA_NM = 0.3
EUCLID_LINE_RANGE_NM = (1599.3, 1600.7)


class Sensitivity(NamedTuple):
    """A published limiting magnitude, and the simulated one for the same definition."""

    preset: str
    description: str
    published_magnitude: float
    simulated_magnitude: float


class Source(NamedTuple):
    """A function from a magnitude to a spectrum, and the magnitudes that bracket its limit."""

    make_flux: Callable[[float], u.Quantity]
    min_magnitude: float
    max_magnitude: float


def make_flat_flux(ab_magnitude: float) -> u.Quantity:
    """Return a spectrum of constant F_ν, on `WAVELENGTH_NM`."""
    return np.full(len(WAVELENGTH_NM), AB_ZERO_POINT_JY * 10 ** (-0.4 * ab_magnitude)) * u.Jy


def make_line_flux(magnitude: float) -> u.Quantity:
    """Return a Gaussian emission line, on `WAVELENGTH_NM`. Magnitude 0 is `EUCLID_LINE_FLUX`."""
    gaussian = np.exp(-0.5 * ((WAVELENGTH_NM - EUCLID_LINE_NM) / EUCLID_LINE_SIGMA_NM) ** 2)
    profile = gaussian / (EUCLID_LINE_SIGMA_NM * np.sqrt(2 * np.pi))
    # `observe` needs a V magnitude, so add a continuum below Euclid's wavelength range.
    profile[WAVELENGTH_NM < 1000] += 0.01
    return EUCLID_LINE_FLUX * 10 ** (-0.4 * magnitude) * profile * u.Unit("erg / (s cm2 nm)")


FLAT_SOURCE = Source(make_flat_flux, min_magnitude=15, max_magnitude=30)
LINE_SOURCE = Source(make_line_flux, min_magnitude=-4, max_magnitude=4)


def find_limiting_magnitude(
    preset: str, source: Source, range_nm: tuple[float, float], frames: int, snr: float
) -> float:
    """Return the magnitude at which the sum of the pixels in `range_nm` has the S/N `snr`."""
    instrument = replace(diva.Instrument.from_toml(preset), full_well=None)
    columns = build_optics(instrument).compute_position(order=1, nm=np.array(range_nm, float))
    pixel_limits = np.rint(columns - instrument.pixels.start).clip(0).astype(int)
    pixels = slice(pixel_limits.min(), pixel_limits.max() + 1)

    def compute_snr_excess(magnitude: float) -> float:
        spectrum = snn.Spectra(WAVELENGTH_NM * u.nm, source.make_flux(magnitude))
        observations = diva.observe(
            spectrum, spectrum.magnitude("V"), instrument=instrument, frames=frames, noise=False
        )
        signal = observations.dispi[0, pixels].sum()
        noise = observations.variance[0, pixels].sum() ** 0.5
        return float(signal / noise - snr)

    return brentq(compute_snr_excess, source.min_magnitude, source.max_magnitude, xtol=0.005)


def compute_sensitivities() -> list[Sensitivity]:
    """Return the published and the simulated limits of Roman, CSST and Euclid."""
    sensitivities = []
    for preset, limits in ROMAN_LIMITS.items():
        for nm, published in limits.items():
            description = f"S/N 5 in a pixel at {nm} nm, in an hour"
            simulated = find_limiting_magnitude(
                preset, FLAT_SOURCE, (nm, nm), frames=ROMAN_FRAMES_PER_HOUR, snr=5
            )
            sensitivities.append(Sensitivity(preset, description, published, simulated))

    for band, range_nm in CSST_BANDS_NM.items():
        description = f"S/N 5 over the band {band}, in 4 × 150 s"
        simulated = find_limiting_magnitude("csst", FLAT_SOURCE, range_nm, frames=4, snr=5)
        sensitivities.append(Sensitivity("csst", description, CSST_LIMIT, simulated))

    description = "S/N 3.5 on a line at 1600 nm, in 3 × 560 s; 0 stands for 2 × 10⁻¹⁶ erg/s/cm²"
    simulated = find_limiting_magnitude(
        "euclid", LINE_SOURCE, EUCLID_LINE_RANGE_NM, frames=3, snr=3.5
    )
    sensitivities.append(Sensitivity("euclid", description, 0.0, simulated))
    return sensitivities
