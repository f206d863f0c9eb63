import astropy.units as u
import numpy as np
from astropy.table import MaskedColumn, QTable

from stellarnn.tables.construction import assemble_table


def test_assemble_table_matches_constructor():
    def make_columns():
        label = MaskedColumn([1, 2], mask=[False, True])
        return {"flags": np.array([0, 2]), "teff": [5000, 6000] * u.K, "label": label}

    actual = assemble_table(make_columns(), meta={})
    assert actual.pformat() == QTable(make_columns()).pformat()
    assert actual[1:]["teff"] == 6000 * u.K
