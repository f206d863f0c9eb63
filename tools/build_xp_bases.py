"""Rebuild the linear maps from Gaia's XP coefficients to samples, from GaiaXPy's data files.

Usage: python tools/build_xp_bases.py
"""

import csv
from importlib.resources import files
from pathlib import Path
from typing import NamedTuple

import numpy as np

OUTPUT_PATH = Path(__file__).parents[1] / "src/stellarnn/spectra/data/xp-bases.npz"
GAIAXPY_CONFIG = Path(str(files("gaiaxpy"))) / "config"


class Release(NamedTuple):
    """GaiaXPy's calibration of one Gaia data release."""

    file_name: str
    bp_max_nm: float  # BP contributes below this wavelength
    rp_min_nm: float  # RP contributes above this wavelength


RELEASES = {
    "dr3": Release("XpFilter_v375wi_v142r.npz", bp_max_nm=643, rp_min_nm=635),
    "dr4": Release("XpFilter_v461z-q15_v198u-q18.npz", bp_max_nm=642, rp_min_nm=634),
}


def read_bases(release_name: str) -> dict[str, np.ndarray]:
    """Return the BP and RP bases, (n_coefficients, n_samples), and BP's weight in the overlap."""
    release = RELEASES[release_name]
    with np.load(GAIAXPY_CONFIG / "xp_filter" / release_name / release.file_name) as config:
        nm = config["config/XpMerge/sampleMeanWavelengths"]
        is_bp = nm < release.bp_max_nm
        is_rp = nm > release.rp_min_nm
        arrays = {f"{release_name}_bp_share": config["config/XpMerge/bpWeights"][is_bp & is_rp]}
        for band, is_in_band in (("bp", is_bp), ("rp", is_rp)):
            basis = config[f"config/XpSampling/{band}SampledBases"].reshape(len(nm), -1)
            arrays[f"{release_name}_{band}"] = basis[is_in_band].T
    return arrays


def read_dr4_corrections() -> dict[str, np.ndarray]:
    """Return the vectors that are added to DR4's coefficients, and the edges of their bins.

    The first coefficient selects the bin, although the file calls the edges "mag_min".
    """
    path = GAIAXPY_CONFIG / "input_correction/C5PPV-204_corrections.csv"
    _, *csv_lines = path.read_text().splitlines()  # one line precedes the header
    rows = sorted(csv.DictReader(csv_lines), key=lambda row: float(row["mag_min"]))
    arrays = {}
    for band in ("bp", "rp"):
        band_rows = [row for row in rows if row["xp"] == band]
        inner_edges = [row["mag_min"] for row in band_rows[1:]]
        corrections = [row["corr"].strip("()").split(",") for row in band_rows]
        arrays[f"dr4_{band}_edges"] = np.array(inner_edges, float)
        arrays[f"dr4_{band}_corrections"] = np.array(corrections, float)
    return arrays


if __name__ == "__main__":
    np.savez_compressed(
        OUTPUT_PATH, **read_bases("dr3"), **read_bases("dr4"), **read_dr4_corrections()
    )
    print(f"{OUTPUT_PATH}: {OUTPUT_PATH.stat().st_size / 1e3:.0f} kB")
