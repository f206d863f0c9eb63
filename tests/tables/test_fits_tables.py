import astropy.units as u
import numpy as np
from astropy.io import fits
from astropy.table import Table
from support import assert_same_table, read_table

from stellarnn.tables.fits_tables import read_fits_table


def test_read_fits_table_fast_path_matches_astropy(tmp_path):
    # The two files differ only in a unit, which the cached row layout must not hide.
    for unit in (u.Jy, u.mJy):
        path = tmp_path / f"{unit}.fits"
        columns = {"name": ["a", "bc"], "source_id": [1, 2**60], "flux": np.eye(2, 3) * unit}
        Table(columns, meta={"OBJECT": "Vega"}).write(path)
        actual = read_table(path)
        with fits.open(path, memmap=False) as hdus:
            expected = read_fits_table(hdus[1], file_bytes=None)
        assert_same_table(actual, expected)
        assert actual["flux"].unit == unit
        assert actual.meta == expected.meta


def test_read_fits_table_masks_null_of_scaled_column(tmp_path):
    stored_values = np.array([2, -1, 4], np.int16)
    hdu = fits.BinTableHDU.from_columns([fits.Column("flux", "I", null=-1, array=stored_values)])
    hdu.writeto(tmp_path / "a.fits")
    fits.setval(tmp_path / "a.fits", "TSCAL1", value=0.5, ext=1)
    assert read_table(tmp_path / "a.fits")["flux"].tolist() == [1, None, 2]
