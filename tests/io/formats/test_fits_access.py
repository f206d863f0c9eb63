"""Tests of the validated access to FITS cards and images."""

import numpy as np
import pytest
from astropy.io import fits
from format_helpers import make_image, make_power_law_table

from stellarnn.io.formats.fits_access import (
    check_card_integer,
    get_card_number,
    get_image_shape,
    read_image,
)


@pytest.mark.parametrize("value", [4000, 4000.0, "4000"])
def test_get_card_number_accepts_numbers_and_numeric_text(value):
    assert get_card_number(fits.Header({"CRVAL1": value}), "CRVAL1") == 4000


@pytest.mark.parametrize("value", ["blue", "nan", True, None, 1j])
def test_get_card_number_invalid_value_raises(value):
    with pytest.raises(ValueError, match="CRVAL1 must be a number"):
        get_card_number(fits.Header({"CRVAL1": value}), "CRVAL1")


def test_get_card_number_missing_card_needs_default():
    assert get_card_number(fits.Header(), "LTV1", default=0) == 0
    with pytest.raises(ValueError, match="lacks the card LTV1"):
        get_card_number(fits.Header(), "LTV1")


def test_check_card_integer_keeps_all_digits():
    assert check_card_integer("OBJ_ID", "-6917528997577384321") == -6917528997577384321


def test_read_image_from_table_raises():
    hdu = fits.BinTableHDU(make_power_law_table(), name="SCI")
    assert get_image_shape(hdu) == ()
    with pytest.raises(ValueError, match="SCI must be an image"):
        read_image(hdu)


def test_read_image_wrong_ndim_raises():
    with pytest.raises(ValueError, match=r"SCI must be 2-D, but has the shape \(3,\)"):
        read_image(make_image(np.ones(3), "SCI"), ndim=2)
