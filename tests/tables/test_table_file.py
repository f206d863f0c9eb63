import gzip

import astropy.units as u
import numpy as np
import pytest
from astropy.io import fits
from file_helpers import CALSPEC_ANGSTROM, CALSPEC_FLUX, write_text
from format_helpers import make_power_law_table, write_fits
from support import write_calspec

import stellarnn as snn
from stellarnn.tables import table_file
from stellarnn.tables.table_file import TableFile


@pytest.mark.parametrize("name", ["a.fits.gz", "a.txt.gz", "a.vot.gz"])
def test_read_oversized_gzip_raises(tmp_path, monkeypatch, name):
    for limit in ("MAX_UNPACKED_BYTES", "MAX_WHOLE_BYTES", "MAX_LINE_BYTES"):
        monkeypatch.setattr(table_file, limit, 1 << 20)
    (tmp_path / name).write_bytes(gzip.compress(bytes(2 << 20)))
    with pytest.raises(ValueError, match="unpacks to more than 1 MB"):
        snn.read(tmp_path / name)


def test_spectra_oversized_grid_raises():
    with pytest.raises(ValueError, match="5,000,000 samples"):
        snn.Spectra(np.broadcast_to(1.0, 10**9) << u.nm, 1 * u.Jy)


def test_read_gzip_checksum_mismatch_reports_damage(tmp_path):
    path = write_calspec(tmp_path / "a.fits", CALSPEC_ANGSTROM, CALSPEC_FLUX)
    content = bytearray(gzip.compress(path.read_bytes(), compresslevel=0))
    content[9000] ^= 1
    (tmp_path / "a.fits.gz").write_bytes(content)
    with pytest.raises(ValueError, match="damaged"):
        snn.read(tmp_path / "a.fits.gz")


def test_row_errors_list_collects_and_skips_invalid_rows(tmp_path):
    path = write_text(tmp_path, "name,x\na,1\nb,2,3\nc,4\n")
    with TableFile(path).open() as file:
        file.row_errors = []
        assert list(file.table["name"]) == ["a", "c"]
    assert file.row_errors == [f"{path}: line 3 has 3 values, but the table has 2"]


@pytest.mark.parametrize("byte_count", [3000, 6000, 8644, 9000, 11520, 12000])
def test_read_truncated_fits_raises(tmp_path, byte_count):
    table = make_power_law_table()["WAVE", "FLUX"]
    path = write_fits(
        tmp_path, fits.BinTableHDU(table, name="A"), fits.BinTableHDU(table, name="B")
    )
    path.write_bytes(path.read_bytes()[:byte_count])
    with pytest.raises(ValueError, match="damaged"):
        snn.read(path)
