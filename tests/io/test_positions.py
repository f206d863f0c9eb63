import astropy.units as u
import pytest
from astropy.io import fits
from astropy.table import Table

from stellarnn.io.positions import compute_separation, find_header_position, find_row_positions


@pytest.mark.parametrize(
    ("ra", "dec"),
    [
        (157.5, -0.5),
        ("157.5", "-0.5"),
        ("10:30:00.0", "-00:30:00"),
        ("10 30 00", "-00 30 00"),
        ("10h30m00s", "-0d30m00s"),
        ("157:30:00", "-0:30"),
    ],
)
def test_find_header_position_any_notation_gives_degrees(ra, dec):
    assert find_header_position({"RA": ra, "DEC": dec}) == pytest.approx((157.5, -0.5))


@pytest.mark.parametrize("value", [0.0, -9999, "N/A", None])
def test_find_header_position_placeholder_skipped(value):
    header = {"SRCRA": value, "SRCDEC": value, "TARG_RA": 1, "TARG_DEC": 2}
    assert find_header_position(header) == (1, 2)


@pytest.mark.parametrize("keywords", [("RAOBJ", "DECOBJ"), ("PLUG_RA", "PLUG_DEC")])
def test_find_header_position_sdss_header_prefers_object_to_pointing(keywords):
    header = {"RA": 10, "DEC": 20} | dict(zip(keywords, (11, 21), strict=True))
    assert find_header_position(header) == (11, 21)


def test_find_header_position_malformed_card_skipped():
    cards = "RA      = 04:15:20.43", "DEC     = 2", "RADEG   = 1", "DECDEG  = 2"
    assert find_header_position(fits.Header.fromstring("\n".join(cards), sep="\n")) == (1, 2)


def test_find_row_positions_unit_converted():
    table = Table({"ra": [1.0] * u.hourangle, "dec": [2.0] * u.deg})
    assert find_row_positions(table) == [pytest.approx((15, 2))]


def test_compute_separation_across_zero_ra_gives_small_angle():
    assert compute_separation((359.9999, 60), (0.0001, 60)) == pytest.approx(0.36)
