import astropy.units as u
from astropy.table import MaskedColumn, Table

from stellarnn.tables.arrow import from_arrow, to_arrow


def test_arrow_round_trip_keeps_masks_units_and_long_integers():
    source_ids = MaskedColumn([2**60 + 1, 0], mask=[False, True])
    original = Table({"source_id": source_ids, "flux": [[1, 2], [3, 4]] * u.Jy})
    table = from_arrow(to_arrow(original))
    assert table["source_id"].tolist() == [2**60 + 1, None]
    assert table["flux"].tolist() == [[1, 2], [3, 4]]
    assert table["flux"].unit == u.Jy
