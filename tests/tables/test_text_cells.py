import astropy.units as u
import pandas
import pytest

import stellarnn as snn
from stellarnn.tables.text_cells import iter_records


def test_iter_lines_invalid_utf8_error_names_line(tmp_path):
    (tmp_path / "a.csv").write_bytes("title\nwave (µm),flux\n".encode("latin-1"))
    with pytest.raises(ValueError, match="line 2 is not UTF-8"):
        snn.read(tmp_path / "a.csv")


def test_iter_records_joins_only_closed_quotes():
    lines = ['a,"first', 'second"', 'b,"open', "c,d"]
    records = list(iter_records(enumerate(lines, 1)))
    assert records == [(1, 'a,"first\nsecond"'), (3, 'b,"open'), (4, "c,d")]


def test_read_multiline_array_cells_from_pandas(tmp_path, xp_spectra):
    columns = {
        "source_id": [1, 2],
        "flux": list(xp_spectra.flux.value[:2]),
        "flux_error": list(xp_spectra.error.value[:2]),
    }
    pandas.DataFrame(columns).to_csv(tmp_path / "a.csv", index=False)
    assert u.allclose(snn.read(tmp_path / "a.csv").error, xp_spectra.error[:2])
