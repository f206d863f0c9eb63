"""Tests of how a file's format is selected."""

from pathlib import Path

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from astropy.table import Table
from format_helpers import RAMP_ANGSTROM, RAMP_FLUX, write_fits

import stellarnn as snn
from stellarnn.io.column_roles import ROLE_NAMES
from stellarnn.io.registry import FORMATS


def test_identify_format_cube_without_wavelengths_raises(tmp_path):
    fits.writeto(tmp_path / "cube.fits", np.ones((2, 2, 2)))
    with pytest.raises(ValueError, match="neither a table nor an image with a wavelength"):
        snn.read(tmp_path / "cube.fits")


@pytest.fixture
def image_and_table_file(tmp_path):
    """A file with an image that starts at 1 Jy, and a table that starts at 2 Jy."""
    cards = {"CRVAL1": 4000, "CRPIX1": 1, "CDELT1": 100, "CUNIT1": "Angstrom", "BUNIT": "Jy"}
    table = Table({"wave": RAMP_ANGSTROM * u.AA, "flux": 2 * RAMP_FLUX * u.Jy})
    image = fits.PrimaryHDU(RAMP_FLUX, fits.Header(cards))
    return write_fits(tmp_path, image, fits.table_to_hdu(table))


def test_read_ambiguous_format_raises(image_and_table_file):
    with pytest.raises(ValueError, match="could be image or samples"):
        snn.read(image_and_table_file)


@pytest.mark.parametrize(("format_name", "expected_jy"), [("image", 1), ("samples", 2)])
def test_read_explicit_format_resolves_ambiguity(image_and_table_file, format_name, expected_jy):
    assert snn.read(image_and_table_file, format=format_name).flux[0, 0] == expected_jy * u.Jy


@pytest.mark.parametrize(
    ("format_name", "message"),
    [("wide", "does not match format='wide'"), ("nonsense", "must be one of")],
)
def test_read_wrong_format_raises(image_and_table_file, format_name, message):
    with pytest.raises(ValueError, match=message):
        snn.read(image_and_table_file, format=format_name)


def test_read_directory_with_unknown_columns_raises(tmp_path):
    (tmp_path / "a.txt").write_text("# lam_obs f_obs ivar\n1 2 3\n2 3 4\n")
    with pytest.raises(ValueError, match="but has lam_obs"):
        snn.read(tmp_path)


@pytest.mark.parametrize(
    ("directory", "expected_count"),
    [("midir", 6), ("iras/native", 2), ("models", 7618 + 6902 + 18)],
)
def test_iter_read_real_directory_finds_all_spectra(data_directory, directory, expected_count):
    assert sum(len(batch) for batch in snn.iter_read(data_directory / directory)) == expected_count


def test_manual_lists_all_formats_and_column_names():
    [page_path] = (Path(__file__).parents[2] / "docs").rglob("files.md")
    page = page_path.read_text()
    assert [name for name in FORMATS if f"| `{name}` |" not in page] == []
    assert [name for name in ROLE_NAMES if f"`{name}`" not in page] == []
