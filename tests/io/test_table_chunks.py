import pytest
from file_helpers import NM, write_text

import stellarnn as snn
from stellarnn.io.table_chunks import NonContiguousRowsError
from stellarnn.tables import chunks


def test_non_contiguous_star_readable_only_whole(tmp_path, monkeypatch):
    monkeypatch.setattr(chunks, "CHUNK_BYTES", 1 << 14)
    rows = [f"S{star},{nm},1" for star in range(20) for nm in NM]
    rows.append(rows.pop(len(NM) - 1))  # the last sample of S0
    path = write_text(tmp_path, "\n".join(["name,wavelength (nm),flux (Jy)", *rows]))
    with pytest.raises(NonContiguousRowsError, match="the rows of name S0 are not contiguous"):
        list(snn.iter_read(path))
    assert snn.read(path).flux.shape == (20, len(NM))
