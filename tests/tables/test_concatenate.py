import numpy as np
import pytest
from file_helpers import make_flat_spectra

import stellarnn as snn


@pytest.mark.parametrize("other_id", [np.uint64(7), 7.5, "x"])
def test_concatenate_mixed_dtypes_keeps_identifier_digits(tmp_path, other_id):
    make_flat_spectra([1], source_id=5853498713190525697).write(tmp_path / "a.parquet")
    make_flat_spectra([1], source_id=other_id).write(tmp_path / "b.parquet")
    source_ids = snn.read(tmp_path).meta["source_id"]
    assert list(map(str, source_ids)) == ["5853498713190525697", str(other_id)]
