import astropy.units as u
import numpy as np
from astropy.table import QTable

from stellarnn.optical.html_report import OPTICAL_REPORT_STYLE


def test_describe_result_omits_missing_values():
    results = QTable(
        {"resolution": [500, 500], "shift": [0.1, np.nan] * u.nm, "spectral_type": ["G2V", ""]}
    )
    assert list(map(OPTICAL_REPORT_STYLE.describe_result, results)) == [
        "Resolution R = 500, wavelength shift 0.10 nm, spectral type G2V.",
        "Resolution R = 500.",
    ]
