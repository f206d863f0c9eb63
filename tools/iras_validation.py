"""Measure the shipped infrared models on other missions' spectra, and on noise.

Each function takes the directory of the test data, and returns the rows of one table.
"""

from collections import defaultdict
from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.table import Row
from doc_tables import TableRows
from rejection_flags import is_rejected

import stellarnn as snn
from stellarnn import Flag, iras

PUBLISHED_CLASS_BY_FILE = {
    "06401081_sws.fit": "5.SA",  # S140
    "52301106_sws.fit": "5.SA",  # R CrA IRS 1
    "71102004_sws.fit": "5.UE",  # Mon R2 IRS 2
    "sws_ngc6790.fits": "4.SE:e",  # NGC 6790
    "cassis_yaaar_spcfw_27570176t.fits": "reddened star",  # Cyg OB2 12
    "cassis_tbl_spcfw_14203136t.tbl": "quasar",  # PG 2308+098
}
# The classes of Kraemer et al. 2002, and the descriptions of sources that have none.
PUBLISHED_CLASSES_BY_GROUP = {
    "Silicate absorption on cold dust": ("5.SA", "5.SAe"),
    "UIR bands on cold dust": ("5.UE",),
    "Planetary nebulae": ("4.PN", "5.PNup"),
    "Silicate emission": ("4.SE:", "4.SE:e"),
    "Carbon stars": ("2.CE", "3.CR", "C-AGB"),
    "The 21 µm feature": ("4.CT",),
    "A star behind dust": ("reddened star",),
    "A quasar": ("quasar",),
}


def classify_published_sources(data_directory: Path) -> dict[str, list[Row]]:
    """Return the rows of results for the real sources, keyed by published class."""
    results_by_class = defaultdict(list)
    for file_name, published_class in PUBLISHED_CLASS_BY_FILE.items():
        [result] = iras.classify(snn.read(data_directory / "midir" / file_name))
        results_by_class[published_class].append(result)
    sources = snn.read(data_directory / "midir-sources.fits.gz")
    for published_class, result in zip(
        sources.meta["published_class"], iras.classify(sources), strict=True
    ):
        results_by_class[str(published_class)].append(result)
    return results_by_class


def measure_missions(data_directory: Path) -> TableRows:
    """Return the classes that each published group of sources gets."""
    results_by_class = classify_published_sources(data_directory)
    rows: TableRows = [
        ("Published as", "Spectra", "Unfamiliar or ambiguous", "Other spectra's classes")
    ]
    for group, published_classes in PUBLISHED_CLASSES_BY_GROUP.items():
        results = [result for name in published_classes for result in results_by_class[name]]
        accepted_labels = [
            int(result["label"])
            for result in results
            if not result["flags"] & (Flag.UNFAMILIAR | Flag.AMBIGUOUS)
        ]
        flagged_count = len(results) - len(accepted_labels)
        classes = ", ".join(map(str, sorted(set(accepted_labels))))
        rows.append((group, len(results), flagged_count, classes))
    return rows


def measure_noise(data_directory: Path) -> TableRows:
    """Return the fraction of white noise that is rejected on each grid, at the worst mean level."""
    grids = {
        "The LRS's channels": iras.CHANNELS,
        "Steps of 0.05 µm": np.arange(5, 35, 0.05) * u.um,
        "5 to 14 µm": np.arange(5, 14, 0.03) * u.um,
        "ISO SWS": snn.read(data_directory / "midir/06401081_sws.fit").wavelength,
    }
    rng = np.random.default_rng(0)
    rates: dict[str, list[float]] = {name: [] for name in grids}
    for mean_level in (0, 1, 10):
        for name, wavelength in grids.items():
            flux = rng.normal(mean_level, 1, (200, len(wavelength))) * u.Jy
            results = iras.classify(snn.Spectra(wavelength, flux))
            rates[name].append(np.mean(is_rejected(results["flags"])))
    return [list(grids), [f"{min(grid_rates):.1%}" for grid_rates in rates.values()]]
