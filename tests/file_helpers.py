"""Small input files for the tests of `stellarnn.tables` and `stellarnn.io`."""

import astropy.units as u
import numpy as np
from support import FLAM

import stellarnn as snn

NM = np.arange(400.0, 700, 10)

# The spectrum that tests write with `support.write_calspec`.
CALSPEC_ANGSTROM = np.linspace(2000, 11000, 901)
CALSPEC_FLUX = CALSPEC_ANGSTROM * 1e-17

WIDE_CSV = "name,teff,400.5,500,600.25\n00042,5000.5,1.25,-2e-3,3\nHD 1,6000,4,5.5,6\n"
LABELS_CSV = "name,teff,kind\nHD 1,6000.5,dwarf\n00042,5000,giant\n"

LINEAR_WCS = {"CRVAL1": 400, "CDELT1": 10, "CRPIX1": 1, "CUNIT1": "nm", "BUNIT": "Jy"}


def write_text(directory, text, name="a.csv"):
    """Write `text` as UTF-8 without translating line endings, and return the path."""
    path = directory / name
    path.write_bytes(text.encode())
    return path


def read_text(directory, text, name="a.csv"):
    """Return the spectra in a file that holds `text`, with the default units nm and Jy."""
    return snn.read(write_text(directory, text, name), wavelength_unit="nm", flux_unit="Jy")


def make_flat_spectra(levels, **meta):
    """Return a constant spectrum on the grid `NM` for each of `levels`."""
    flux = np.outer(levels, np.ones(len(NM))) * FLAM
    return snn.Spectra(NM * u.nm, flux, meta=meta)
