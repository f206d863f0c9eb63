"""Tests of the conversion to and from specutils."""

import pytest
from numpy.testing import assert_array_equal
from support import assert_same_table

import stellarnn as snn


@pytest.mark.parametrize("star_count", [1, 3])
def test_specutils_round_trip(xp_spectra, star_count):
    expected = xp_spectra[:star_count]
    actual = snn.Spectra.from_specutils(expected.to_specutils())
    assert_array_equal(actual.flux, expected.flux)
    assert_array_equal(actual.error, expected.error)
    assert_same_table(actual.meta, expected.meta)
