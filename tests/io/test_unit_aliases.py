"""Tests of the unit spellings that archives use."""

import astropy.units as u
import pytest
from support import FLAM

from stellarnn.io.unit_aliases import parse_unit


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("A", u.AA),
        ("ergs/sec/cm2/Ang", FLAM),
        ("e-/s", u.electron / u.s),
        ("(Jy)**2", u.Jy**2),
        ("mjy", None),
    ],
)
def test_parse_unit_nonstandard_spelling(spelling, expected):
    assert parse_unit(spelling) == expected


@pytest.mark.parametrize(
    ("spelling", "expected"),
    [
        ("ANGSTROMS", "Angstrom"),
        ("Microns", "um"),
        ("µm", "um"),
        ("FLAM", "erg / (s cm2 AA)"),
        ("1E-17 erg/cm^2/s/Ang", "1e-17 erg / (s cm2 AA)"),
        ("10^-17 ergs/s/cm**2/A", "1e-17 erg / (s cm2 AA)"),
        ("W.m**-2.nm**-1", "W / (m2 nm)"),
        ("W/M2/UM", "W / (m2 um)"),
        ("MJy", "MJy"),
        ("mJy", "mJy"),
        ("ergs-1cm-2A-1", "erg / (s cm2 AA)"),
        ("Wm^-2um^-1", "W / (m2 um)"),
        ("10**+34 (s2 cm4 Angstrom2) / erg2", "1e34 s2 cm4 AA2 / erg2"),
        ("Wm-2um-1", "W / (m2 um)"),
        ("W m-2 um-1", "W / (m2 um)"),
        ("Wm-2Hz-1", "W / (m2 Hz)"),
        ("ergss-1cm-2A-1", "erg / (s cm2 AA)"),
        ("ergs s-1 cm-2 A-1", "erg / (s cm2 AA)"),
        ("Flux Error (10^-17 erg/s/cm^2/Ang)", "1e-17 erg / (s cm2 AA)"),
        ("1/(1E-17 erg/cm^2/s/Ang)^2", "1e34 s2 cm4 AA2 / erg2"),
    ],
)
def test_parse_unit_archive_spelling(spelling, expected):
    assert parse_unit(spelling) == u.Unit(expected)


@pytest.mark.parametrize("spelling", ["MJY", "mjy"])
def test_parse_unit_ambiguous_spelling_returns_none(spelling):
    assert parse_unit(spelling) is None
