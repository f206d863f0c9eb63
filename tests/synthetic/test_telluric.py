import numpy as np

from stellarnn.synthetic.telluric import TELLURIC_BANDS, is_outside_bands


def test_is_outside_bands_applies_margin():
    nm = np.array([500, 758, 765])  # the oxygen A band starts at 759 nm
    assert is_outside_bands(nm, TELLURIC_BANDS).tolist() == [True, True, False]
    assert is_outside_bands(nm, TELLURIC_BANDS, margin_nm=2).tolist() == [True, False, False]
