"""Tests of the wavelengths that an image's header defines."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from astropy.wcs import WCS
from format_helpers import (
    FREQUENCY_GRID_ENDS,
    POWER_LAW_CARDS,
    POWER_LAW_FLUX,
    RAMP_ANGSTROM,
    RAMP_FLUX,
    make_image,
    write_fits,
)
from numpy.testing import assert_allclose, assert_array_equal
from support import ANGSTROM, assert_power_law

import stellarnn as snn


@pytest.mark.parametrize("name", ["wcs-stale-coeff0.fits", "wcs-pc001001.fits", "wcs-pc-only.fits"])
def test_read_linear_wcs_file(faults_directory, name):
    assert_power_law(snn.read(faults_directory / name), error=None)


@pytest.mark.parametrize("name", ["wcs-wave-f2w.fits", "wcs-wavenumber.fits"])
def test_read_frequency_wcs_file(faults_directory, name):
    assert_power_law(snn.read(faults_directory / name), error=None, ends=FREQUENCY_GRID_ENDS)


@pytest.mark.parametrize(
    ("cards", "expected_angstrom"),
    [
        ({"CRVAL1": 4100, "CRPIX1": 2, "CDELT1": 100}, RAMP_ANGSTROM),
        ({"CRVAL1": "4100", "CRPIX1": "2", "CDELT1": "100"}, RAMP_ANGSTROM),
        ({"CRVAL1": 4000, "CRPIX1": 1, "CD1_1": 100, "CDELT1": 1}, RAMP_ANGSTROM),
        ({"CRVAL1": 3.6, "CRPIX1": 1, "CD1_1": 0.01, "DC-FLAG": 1}, np.logspace(3.6, 3.9, 31)),
        ({"COEFF0": 3.6, "COEFF1": 0.01}, np.logspace(3.6, 3.9, 31)),
        (
            {"CTYPE1": "WAVE-LOG", "CRVAL1": 4000, "CRPIX1": 1, "CDELT1": 40},
            4000 * np.exp(np.arange(31) / 100),
        ),
    ],
)
def test_read_linear_and_log_scales(tmp_path, cards, expected_angstrom):
    header = fits.Header(cards | {"CUNIT1": "Angstrom", "BUNIT": "FLAM", "OBJECT": "HD 1"})
    ivar_hdu = make_image(np.full(31, 4.0), "IVAR")
    star = snn.read(write_fits(tmp_path, fits.PrimaryHDU(RAMP_FLUX, header), ivar_hdu))
    assert_allclose(star.wavelength, expected_angstrom * u.AA)
    assert_array_equal(star.flux.value[0], RAMP_FLUX)
    assert_array_equal(star.error.value[0], np.full(31, 0.5))
    assert star.meta["name"][0] == "HD 1"


@pytest.mark.filterwarnings("ignore::astropy.wcs.FITSFixedWarning")
@pytest.mark.parametrize(
    "cards",
    [
        {"CTYPE1": "WAVE-LOG", "CUNIT1": "nm", "CRVAL1": 400, "CDELT1": 2},
        {"CTYPE1": "WAVE-F2W", "CUNIT1": "Angstrom", "CRVAL1": 4000, "CDELT1": 20},
        {"CTYPE1": "FREQ-W2F", "CUNIT1": "Hz", "CRVAL1": 7e14, "CDELT1": -4e12},
        {"CTYPE1": "WAVN", "CUNIT1": "cm-1", "CRVAL1": 25000, "CDELT1": -100},
        {"CTYPE1": "WAVE", "CUNIT1": "m", "CRVAL1": 4e-7, "PC1_1": 4e-9},
        {"CTYPE1": "AWAV", "CUNIT1": "Angstrom", "CRVAL1": 4000, "CD1_1": 4, "COEFF0": 3.5},
        {"CTYPE1": "WAVE", "CUNIT1": "um", "CRVAL1": 0.4, "CDELT1": 2, "PC001001": 0.002},
    ],
    ids=lambda cards: cards["CTYPE1"],
)
def test_read_standard_scale_matches_astropy(tmp_path, cards):
    cards = cards | {"CRPIX1": 3, "BUNIT": "Jy"}
    wcs = WCS(fits.Header(cards), fix=False)
    expected = wcs.wcs_pix2world(np.arange(100), 0)[0] * wcs.wcs.cunit[0]
    star = snn.read(write_fits(tmp_path, make_image(POWER_LAW_FLUX, **cards)))
    assert_allclose(star.grid.nm, expected.to_value(u.nm, u.spectral()))


def test_read_lookup_table_scale(tmp_path):
    lookup_hdu = fits.BinTableHDU(Table({"WAVE": ANGSTROM[None, :, None] * u.AA}), name="WCS-TAB")
    cards = {"CTYPE1": "WAVE-TAB", "CRVAL1": 1, "CDELT1": 1, "PS1_0": "WCS-TAB", "PS1_1": "WAVE"}
    flux_hdu = make_image(POWER_LAW_FLUX, **(POWER_LAW_CARDS | cards))
    assert_power_law(snn.read(write_fits(tmp_path, flux_hdu, lookup_hdu)), error=None)


@pytest.mark.parametrize(
    ("cards", "message"),
    [
        ({"CTYPE1": "WAVE-TAB", "CRVAL1": 1, "CRPIX1": 1, "CDELT1": 1}, "lacks PS1_0"),
        ({"CRVAL1": 400, "CRPIX1": 1, "CDELT1": "fine"}, "CDELT1 must be a number, not 'fine'"),
        ({"COEFF0": 3.6}, "lacks the card COEFF1"),
        ({"CTYPE1": "RA---TAN"}, "not a wavelength"),
    ],
)
def test_read_invalid_scale_raises(tmp_path, cards, message):
    path = write_fits(tmp_path, fits.PrimaryHDU(RAMP_FLUX, fits.Header(cards)))
    with pytest.raises(ValueError, match=message):
        snn.read(path, wavelength_unit="nm", flux_unit="Jy")


@pytest.mark.parametrize(
    ("name", "has_warning"), [("no-crpix.fits", False), ("no-crpix-iraf.fits", True)]
)
def test_read_missing_reference_pixel_assumes_zero(faults_directory, caplog, name, has_warning):
    assert_power_law(snn.read(faults_directory / "open" / name), error=None)
    assert ("lacks CRPIX1, so 0 is assumed" in caplog.text) == has_warning


@pytest.mark.parametrize("dc_flag", [1, "1", "0"])
def test_read_large_coordinates_stay_linear_for_any_dc_flag(tmp_path, dc_flag):
    hdu = make_image(POWER_LAW_FLUX, **POWER_LAW_CARDS, **{"DC-FLAG": dc_flag})
    assert_power_law(snn.read(write_fits(tmp_path, hdu)), error=None)
