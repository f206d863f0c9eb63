"""Define the title, notes and line markers of the report on optical spectra."""

import numpy as np
from astropy.table import Row

from ..model.predictor import ReportStyle

# By wavelength in air, in nm. The line breaks shift the labels of two adjacent lines apart.
_SPECTRAL_LINES = {
    393.4: "Ca II K",
    410.2: "Hδ",
    422.7: "Ca I",
    430.5: "G band\n",
    434.0: "\nHγ",
    447.1: "He I",
    468.6: "He II",
    486.1: "Hβ",
    517.5: "Mg b",
    527.0: "Fe I",
    589.3: "Na D",
    615.9: "TiO",
    656.3: "Hα",
    705.5: "TiO",
    854.2: "Ca II",
    866.2: "Ca II",
}


def _describe_result(result: Row) -> str:
    """Return a sentence with the spectral type, the wavelength shift and the resolution."""
    details = [f"Resolution R = {result['resolution']}"]
    if np.isfinite(result["shift"]):
        details.append(f"wavelength shift {result['shift']:.2f}")
    if result["spectral_type"]:
        details.append(f"spectral type {result['spectral_type']}")
    return f"{', '.join(details)}."


OPTICAL_REPORT_STYLE = ReportStyle(
    title="Optical spectra",
    note=(
        "The spectra are plotted in the rest frame, with cosmic rays removed. Missing data and "
        "telluric absorption bands are blank."
    ),
    max_example_count=60,
    spectral_lines=_SPECTRAL_LINES,
    describe_result=_describe_result,
)
