import pickle

import numpy as np
import pytest
from astropy.io import fits
from numpy.testing import assert_array_equal

from stellarnn.tables.fits_chunks import FitsChunker


@pytest.fixture
def path(tmp_path):
    """A file with an unsigned image and a table of variable-length arrays, each of 6 rows."""
    image = np.arange(24, dtype=np.uint16).reshape(6, 4)
    arrays = fits.Column("flux", "PE()", array=[np.full(length, length) for length in range(6)])
    hdus = fits.HDUList([fits.PrimaryHDU(image), fits.BinTableHDU.from_columns([arrays])])
    hdus.writeto(tmp_path / "a.fits")
    return tmp_path / "a.fits"


@pytest.mark.parametrize("has_path", [True, False])
def test_select_rows_readable_after_pickling(path, has_path):
    with path.open("rb") as stream:
        chunker = FitsChunker(stream, path if has_path else None)
        chunk = chunker.select_rows({0: range(2, 4), 1: range(2, 4)})
    image, table = pickle.loads(pickle.dumps(chunk)).read_hdus()
    assert_array_equal(image.data, np.arange(8, 16, dtype=np.uint16).reshape(2, 4), strict=True)
    assert [row.tolist() for row in table.data["flux"]] == [[2, 2], [3, 3, 3]]


def test_iter_hdus_truncated_file_raises(path):
    path.write_bytes(path.read_bytes()[:-2880])
    with path.open("rb") as stream, pytest.raises(EOFError, match="shorter"):
        list(FitsChunker(stream, path).iter_hdus())
