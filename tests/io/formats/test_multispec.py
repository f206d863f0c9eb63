"""Tests of IRAF's multispec wavelength scales."""

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from format_helpers import write_fits
from numpy.testing import assert_allclose
from specutils import SpectrumCollection
from support import assert_power_law

import stellarnn as snn
from stellarnn.io.formats.multispec import compute_multispec_wavelengths

CARD_VALUE_LENGTH = 68


def make_multispec_header(*entries):
    """Return a header with one of `entries` for each row of an image."""
    text = "wtype=multispec " + " ".join(
        f'spec{number} = "{entry}"' for number, entry in enumerate(entries, start=1)
    )
    header = fits.Header({"CTYPE1": "MULTISPE", "CTYPE2": "MULTISPE", "BUNIT": "adu", "WCSDIM": 2})
    header["WAT0_001"] = "system=multispec"
    header["WAT1_001"] = "wtype=multispec units=angstroms"
    for number, start in enumerate(range(0, len(text), CARD_VALUE_LENGTH), start=1):
        header[f"WAT2_{number:03}"] = text[start : start + CARD_VALUE_LENGTH]
    return header


def test_read_linear_multispec_file(faults_directory):
    assert_power_law(snn.read(faults_directory / "iraf-multispec.fits"), error=None)


@pytest.mark.parametrize("function", [1, 2], ids=["Chebyshev", "Legendre"])
def test_read_polynomial_scale_matches_specutils(tmp_path, function):
    entries = [
        f"{row} {row} 2 1. 1. 100 0. 1. 2. 1. 0. {function} 4 1. 100. {row + 4}000. 400. 9 2"
        for row in (1, 2)
    ]
    path = write_fits(tmp_path, fits.PrimaryHDU(np.ones((2, 100)), make_multispec_header(*entries)))
    expected = SpectrumCollection.read(path, format="iraf").spectral_axis.value
    assert_allclose(snn.read(path).wavelength.to_value(u.AA), expected.ravel())


@pytest.mark.parametrize(
    ("function", "expected"),
    [
        ("3 1 1 3 100 100 100 100", [600, 600, 600]),
        ("4 1 1 3 400 600", [400, 500, 600]),
        ("5 3 400 450 600", [400, 450, 600]),
        ("6 2 0 1 400 3 600", [400, 500, 600]),
    ],
    ids=["cubic spline", "linear spline", "pixel array", "sampled array"],
)
def test_multispec_sums_weighted_functions(function, expected):
    header = make_multispec_header(f"1 1 2 1 1 3 0 1 2 0.25 0 {function} 0.75 0 {function}")
    [actual] = compute_multispec_wavelengths(header, row_count=1, sample_count=3)
    assert_allclose(actual, expected)


@pytest.mark.parametrize(
    ("entries", "message"),
    [
        ([], "lack the entry spec1"),
        (["1 1 0 4000"], "missing 5 numbers"),
        (["1 1 -1 1 1 3 0 1 2"], "dispcor"),
        (["1 1 2 1 1 3 0 1 2 1 0 7 1 1 3 400 600"], "ftype from 1 to 6"),
    ],
)
def test_multispec_malformed_entry_raises(entries, message):
    with pytest.raises(ValueError, match=message):
        compute_multispec_wavelengths(make_multispec_header(*entries), row_count=1, sample_count=3)


def test_multispec_single_entry_with_starlink_axis_map_uses_entry():
    header = make_multispec_header("1 1 0 4000 1 2 0 1 2")
    header["WAXMAP01"] = "1 0 0 1"
    [actual] = compute_multispec_wavelengths(header, row_count=1, sample_count=2)
    assert_allclose(actual, [4000, 4001])


def test_multispec_divides_by_sum_of_weights():
    header = make_multispec_header("1 1 2 1 1 2 0 1 2 1 0 5 2 400 500 3 0 5 2 800 900")
    [actual] = compute_multispec_wavelengths(header, row_count=1, sample_count=2)
    assert_allclose(actual, [700, 800])


@pytest.mark.parametrize(
    "cards",
    [
        {"WAXMAP01": "1 0 0 1 2 0", "LTV2": -1},
        {"WAXMAP01": "1 0 0 1 2 0"},
        {"WAXMAP01": "1 0 0 0 2 0", "LTV2": -1},
    ],
)
def test_multispec_section_uses_entry_of_selected_order(cards):
    header = make_multispec_header("1 1 0 4000 1 2 0 1 2", "2 2 0 5000 1 2 0 1 2")
    header.update(cards)
    [actual] = compute_multispec_wavelengths(header, row_count=1, sample_count=2)
    assert_allclose(actual, [5000, 5001])
