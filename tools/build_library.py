"""Rebuild the built-in library from the two model grids.

Usage: python tools/build_library.py DIRECTORY

DIRECTORY holds kurucz1993.fits.gz and phoenix-aces.fits.gz, as described in docs/guide/spectra.md.
"""

import sys
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.io import fits
from scipy.interpolate import PchipInterpolator

from stellarnn.spectra.grid import Grid

OUTPUT_PATH = Path(__file__).parents[1] / "src/stellarnn/spectra/data/library.npz"
MIN_KURUCZ_TEFF = 4000  # cooler models come from PHOENIX
# The range that both grids cover. Kurucz's outermost samples lie beyond PHOENIX's.
MIN_NM = 186
MAX_NM = 2506
MIN_LOG_FLUX = -30000  # represents a flux of 0, and fits in int16


class ModelGrid(NamedTuple):
    """Model atmospheres, sorted by Teff, log g and [M/H]."""

    nm: np.ndarray  # (m,)
    labels: np.ndarray  # (n, 3): Teff in K, log g and [M/H]
    log_flux: np.ndarray  # (n, m): 1000 log10 of λF_λ in erg/s/cm²


def read_grid(path: Path) -> ModelGrid:
    """Read the file `path`, which has the format "model-grid"."""
    with fits.open(path) as hdus:
        models = hdus["MODELS"].data
        labels = np.column_stack([models[name] for name in ("teff", "logg", "mh")]).astype(float)
        order = np.lexsort(labels.T[::-1])  # lexsort's last key is the primary one
        nm = hdus["WAVELENGTH"].data.astype(float)
        return ModelGrid(nm, labels[order], hdus["LOGFLUX"].data[order])


def upsample_log_flux(nm: np.ndarray, log_flux: np.ndarray, new_nm: np.ndarray) -> np.ndarray:
    """Resample `log_flux` from the wavelengths `nm` to the finer `new_nm`.

    Interpolating the cumulative flux with a monotonic spline conserves the flux, and avoids the
    staircase that averaging over bins would give.
    """
    old_grid = Grid(nm)
    new_grid = Grid(new_nm)
    flux_per_bin = 10 ** (log_flux / 1000) / nm * (old_grid.upper - old_grid.lower)
    cumulative_flux = np.pad(flux_per_bin.cumsum(axis=1), ((0, 0), (1, 0)))
    old_edges = np.append(old_grid.lower, old_grid.upper[-1])
    integral = PchipInterpolator(old_edges, cumulative_flux, axis=1)
    lower = new_grid.lower.clip(old_edges[0], old_edges[-1])
    upper = new_grid.upper.clip(old_edges[0], old_edges[-1])
    f_lambda = (integral(upper) - integral(lower)) / (upper - lower)
    lambda_f_lambda = (f_lambda * new_nm).clip(10 ** (MIN_LOG_FLUX / 1000))
    return (1000 * np.log10(lambda_f_lambda)).round()


def build_library_arrays(directory: Path) -> dict[str, np.ndarray]:
    """Return the arrays of library.npz, on Kurucz's wavelengths, from the grids in `directory`."""
    phoenix = read_grid(directory / "phoenix-aces.fits.gz")
    kurucz = read_grid(directory / "kurucz1993.fits.gz")
    phoenix_rows = phoenix.labels[:, 0] < MIN_KURUCZ_TEFF
    kurucz_rows = kurucz.labels[:, 0] >= MIN_KURUCZ_TEFF
    is_in_range = (kurucz.nm > MIN_NM) & (kurucz.nm < MAX_NM)
    nm = kurucz.nm[is_in_range]
    phoenix_log_flux = upsample_log_flux(phoenix.nm, phoenix.log_flux[phoenix_rows], nm)
    log_flux = np.vstack([phoenix_log_flux, kurucz.log_flux[kurucz_rows][:, is_in_range]])
    # Differences along both axes are lossless, and compress much better than the values.
    steps = np.diff(np.diff(log_flux, axis=0, prepend=0), axis=1, prepend=0)
    return {
        "labels": np.concatenate([phoenix.labels[phoenix_rows], kurucz.labels[kurucz_rows]]),
        "nm": nm,
        "steps": steps.astype(np.int16),
    }


if __name__ == "__main__":
    if len(sys.argv) != 2:
        sys.exit(__doc__)
    np.savez_compressed(OUTPUT_PATH, **build_library_arrays(Path(sys.argv[1])))
    print(f"{OUTPUT_PATH}: {OUTPUT_PATH.stat().st_size / 1e6:.2f} MB")
