import numpy as np
import pytest
from astropy.io import fits
from file_helpers import CALSPEC_ANGSTROM, CALSPEC_FLUX, LINEAR_WCS
from support import assert_power_law, write_calspec

import stellarnn as snn


def assert_edit_rejected(path, old, new, message=""):
    """Assert that `path` cannot be read once the bytes `old` are replaced by `new`."""
    path.write_bytes(path.read_bytes().replace(old, new))
    with pytest.raises(ValueError, match=rf"a\.fits: .*{message}"):
        snn.read(path, wavelength_unit="Angstrom", flux_unit="FLAM")


@pytest.fixture
def image_path(tmp_path):
    header = fits.Header({"CRVAL1": 4, "CRPIX1": 1, "CDELT1": 1})
    fits.writeto(tmp_path / "a.fits", CALSPEC_FLUX, header)
    return tmp_path / "a.fits"


@pytest.mark.parametrize("name", ["a.fits", "a.fits.gz"])
@pytest.mark.parametrize("kept_fraction", [0, 0.05, 0.3, 0.7])
def test_read_truncated_file_error_names_file(tmp_path, name, kept_fraction):
    path = write_calspec(tmp_path / name, CALSPEC_ANGSTROM, CALSPEC_FLUX)
    content = path.read_bytes()
    path.write_bytes(content[: int(kept_fraction * len(content))])
    with pytest.raises(ValueError, match=f"{name}: .*(damaged|empty)"):
        snn.read(path)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        (b"TFORM2 ", b"TFOR\t2 "),
        (b"'FLUX    '" + b" " * 60, b"'FLUX    '" + b" " * 58 + b"\xc8 "),
    ],
)
def test_read_damaged_table_header_raises(tmp_path, old, new):
    path = write_calspec(tmp_path / "a.fits", CALSPEC_ANGSTROM, CALSPEC_FLUX)
    assert_edit_rejected(path, old, new)


def test_read_overflowing_wcs_value_raises(image_path):
    old = b"CRVAL1  = " + b" " * 19 + b"4" + b" " * 10
    assert_edit_rejected(image_path, old, b"CRVAL1  = " + b"9" * 30)


@pytest.mark.parametrize(("old", "new"), [(b"-64", b"-63"), (b"NAXIS1 ", b"NAXISX ")])
def test_read_invalid_image_structure_reports_damage(image_path, old, new):
    assert_edit_rejected(image_path, old, new, message="damaged")


def test_read_negative_data_size_reports_damage(tmp_path):
    path = write_calspec(tmp_path / "a.fits", CALSPEC_ANGSTROM[:100], CALSPEC_FLUX[:100])
    old = b"GCOUNT  = " + b"1".rjust(20)
    assert_edit_rejected(path, old, b"GCOUNT  = " + b"-2".rjust(20), message="damaged")


def write_quoted_scaling(path, data, **quoted_cards):
    """Write `data` unscaled to `path`, with `quoted_cards` in the header."""
    placeholders = {f"X{keyword[1:]}": value for keyword, value in quoted_cards.items()}
    fits.writeto(path, data, fits.Header(LINEAR_WCS | placeholders))
    content = path.read_bytes()
    for placeholder, keyword in zip(placeholders, quoted_cards, strict=True):
        content = content.replace(placeholder.encode(), keyword.encode())
    path.write_bytes(content)
    return path


@pytest.mark.parametrize(
    ("dtype", "scale", "zero", "expected"),
    [
        ("i2", "0.5", "10", [11, 12]),
        ("i2", "1", "32768", [32770, 32772]),
        ("f4", "1", "32768", [2, 4]),
        ("f4", "1", "0", [2, 4]),
    ],
)
def test_iter_read_quoted_scaling_applied(tmp_path, dtype, scale, zero, expected):
    data = np.array([[2, 4], [2, 4]], dtype)
    path = write_quoted_scaling(tmp_path / "a.fits", data, BSCALE=scale, BZERO=zero)
    [stars] = snn.iter_read(path)
    assert stars.flux.value.tolist() == [expected, expected]


def test_read_non_numeric_scaling_raises(tmp_path):
    path = write_quoted_scaling(tmp_path / "a.fits", np.ones(3), BZERO="none")
    with pytest.raises(ValueError, match="BZERO must be a number, not 'none'"):
        snn.read(path)


def test_read_file_with_quoted_numbers(faults_directory):
    assert_power_law(snn.read(faults_directory / "open" / "quoted-numbers.fits"), error=None)
