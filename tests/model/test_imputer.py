"""The imputation of bad samples."""

import numpy as np
import pytest
from model_helpers import replace_arrays
from numpy.testing import assert_allclose
from support import assert_same_table

from stellarnn import Flag


def test_whitened_gives_inverse_covariance(gaia_model):
    imputer = gaia_model.imputer
    identity = np.eye(len(imputer.gain))
    basis = imputer.basis.astype(float)
    whitened = imputer.whitened.astype(float)
    inverse_covariance = np.linalg.inv(identity + basis @ basis.T)
    assert_allclose(identity - whitened @ whitened.T, inverse_covariance, atol=1e-6)


@pytest.mark.parametrize(
    ("array_name", "bad_value"),
    [("flux", np.nan), ("flux", np.inf), ("mask", True), ("error", np.inf)],
)
def test_predict_bad_samples_widen_errors_of_one_row(gaia_model, xp_spectra, array_name, bad_value):
    bad_row = 3
    arrays = {
        "flux": xp_spectra.flux.copy(),
        "error": xp_spectra.error.copy(),
        "mask": np.zeros(xp_spectra.flux.shape, bool),
    }
    np.asarray(arrays[array_name])[bad_row, [50, 51, 200]] = bad_value
    table = gaia_model.predict(replace_arrays(xp_spectra, **arrays))
    clean_table = gaia_model.predict(xp_spectra)

    is_other_row = np.arange(len(xp_spectra)) != bad_row
    assert_same_table(table[is_other_row], clean_table[is_other_row])
    imputed, clean = table[bad_row], clean_table[bad_row]
    assert imputed["flags"] == Flag.INCOMPLETE
    for name in ("teff", "logg", "mh"):
        assert imputed[f"{name}_error"] > clean[f"{name}_error"] > abs(imputed[name] - clean[name])
