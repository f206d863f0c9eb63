"""Arrays and FITS builders for the tests of file formats."""

import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.table import Table
from support import ANGSTROM, BAD_INDICES, FLAM, compute_power_law

# The spectrum that `support.assert_power_law` expects, its header, and its bad samples.
POWER_LAW_FLUX = compute_power_law(ANGSTROM)
POWER_LAW_CARDS = {"CRVAL1": 4000, "CRPIX1": 1, "CDELT1": 40, "CUNIT1": "Angstrom", "BUNIT": "FLAM"}
IS_BAD = np.isin(np.arange(len(ANGSTROM)), BAD_INDICES)
# The first and last wavelength in Å of the sample files that are on another grid.
LOG_GRID_ENDS = (3981.07, 7888.6)
FREQUENCY_GRID_ENDS = (4000, 7920.8)

# A shorter spectrum, whose flux rises linearly.
RAMP_ANGSTROM = np.linspace(4000, 7000, 31)
RAMP_FLUX = np.linspace(1, 2, 31)

# 19 digits, which float64 cannot hold.
LONG_SOURCE_IDS = 6917528997577384321 + np.arange(8)
GAIAXPY_WARNINGS = "ignore:::gaiaxpy", "ignore:::astroquery", "ignore:::astropy"


def make_image(data, name=None, **cards):
    return fits.ImageHDU(data, fits.Header(cards), name=name)


def make_arm(samples, name, **cards):
    """Return an image of the slice `samples` of the power law, with its wavelength scale."""
    scale = POWER_LAW_CARDS | {"CRVAL1": ANGSTROM[samples][0]}
    return make_image(POWER_LAW_FLUX[samples], name, **(scale | cards))


def make_power_law_table(**extra_columns):
    """Return the power law with errors of 2%, with one sample per row."""
    columns = {
        "WAVE": ANGSTROM * u.AA,
        "FLUX": POWER_LAW_FLUX * FLAM,
        "ERR": POWER_LAW_FLUX / 50 * FLAM,
    }
    return Table(columns | extra_columns)


def write_fits(directory, *hdus, **primary_cards):
    """Write `hdus` to a new file in `directory`, and return its path.

    An empty primary HDU is inserted if `hdus` has none.
    """
    hdu_list = fits.HDUList(list(hdus))
    if not isinstance(hdus[0], fits.PrimaryHDU):
        hdu_list = fits.HDUList([fits.PrimaryHDU(), *hdus])
    hdu_list[0].header.update(primary_cards)
    file_count = len(list(directory.iterdir()))
    path = directory / f"{file_count}.fits"
    hdu_list.writeto(path)
    return path
