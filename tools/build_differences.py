"""Rebuild the estimates of model error that training uses.

These are the differences between the PHOENIX and Kurucz grids, and the mean offsets of real stars
from the built-in library. Labels are rows of log10 Teff, log g and [M/H].

Usage: python tools/build_differences.py DIRECTORY miles.fits.gz

DIRECTORY is the one that tools/build_library.py takes. The MILES file has teff, logg and mh.
"""

import sys
from collections.abc import Sequence
from itertools import product
from pathlib import Path

import astropy.units as u
import numpy as np

import stellarnn as snn
from stellarnn.spectra.reddening import compute_extinction_per_ebv

OUTPUT_PATH = Path(__file__).parents[1] / "src/stellarnn/synthetic/data/differences.npz"
MIN_NM = 185
MAX_NM = 1260
# Differences are relative to their median in this range.
REFERENCE_MIN_NM = 500
REFERENCE_MAX_NM = 900
# Where cool stars have almost no flux, the ratio of two spectra is unbounded but irrelevant.
MAX_ABS_DEX = 0.7

DIFFERENCE_TEFFS = [3750, *range(4000, 7001, 500), 7600, 8000, 9000, 10000, 11000, 12000]
OFFSET_TEFFS = np.geomspace(3000, 45000, 30).tolist()
NODE_LOGGS = (1, 2, 3, 4, 4.5)
NODE_METALLICITIES = (-2, -1, 0, 0.5)
# The σ in each label of the Gaussian that weights the real stars around a node.
KERNEL_WIDTHS = np.array([0.06, 0.9, 0.8])
MIN_KURUCZ_TEFF = 4000  # below this, the library's models come from PHOENIX
LOG_TEFF_STEP = 0.005  # for the derivative of a spectrum by Teff


def make_nodes(teffs: Sequence[float]) -> np.ndarray:
    """Return the labels of a regular grid at the temperatures `teffs`, in K."""
    return np.array(list(product(np.log10(teffs), NODE_LOGGS, NODE_METALLICITIES)))


def to_millidex(dex: np.ndarray) -> np.ndarray:
    return (1000 * dex.clip(-MAX_ABS_DEX, MAX_ABS_DEX)).round().astype(np.int16)


def is_inside_grid(atmospheres: snn.Atmospheres, labels: np.ndarray) -> np.ndarray:
    return atmospheres.find_cells(labels).density > 0


def resample_flux(spectra: snn.Spectra, nm: np.ndarray) -> np.ndarray:
    return spectra.resample(nm * u.nm).flux.value.astype(float)


def compute_model_flux(
    atmospheres: snn.Atmospheres, labels: np.ndarray, nm: np.ndarray
) -> np.ndarray:
    """Return the flux (len(labels), len(nm)) that `atmospheres` give for `labels`."""
    return resample_flux(atmospheres.blend_models(atmospheres.find_cells(labels)), nm)


def compute_grid_differences(directory: Path) -> dict[str, np.ndarray]:
    """Return log10 of PHOENIX over Kurucz, at the nodes that both grids in `directory` cover."""
    phoenix = snn.Atmospheres(snn.read(directory / "phoenix-aces.fits.gz"))
    kurucz = snn.Atmospheres(snn.read(directory / "kurucz1993.fits.gz"))
    nodes = make_nodes(DIFFERENCE_TEFFS)
    nodes = nodes[is_inside_grid(phoenix, nodes) & is_inside_grid(kurucz, nodes)]
    nm = phoenix.library.grid.nm
    nm = nm[(nm > MIN_NM) & (nm < MAX_NM)]
    dex = np.log10(compute_model_flux(phoenix, nodes, nm) / compute_model_flux(kurucz, nodes, nm))
    is_reference = (nm > REFERENCE_MIN_NM) & (nm < REFERENCE_MAX_NM)
    dex -= np.median(dex[:, is_reference], axis=1, keepdims=True)
    return {"labels": nodes, "nm": nm, "millidex": to_millidex(dex)}


def compute_residuals(miles: snn.Spectra, nm: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return the labels of the usable stars in `miles`, and log10 of their flux over the library's.

    The Teff scales of catalogues differ by 3%, and MILES is dereddened with estimated extinctions.
    So whatever a change of level, dust or Teff can explain is removed from each residual.
    """
    atmospheres = snn.Atmospheres(snn.library())
    parameters = np.column_stack(
        [np.ma.filled(miles.meta[name], np.nan) for name in ("teff", "logg", "mh")]
    )
    labels = np.column_stack([np.log10(parameters[:, 0]), parameters[:, 1:]]).astype(float)
    warmer_labels = labels + np.array([LOG_TEFF_STEP, 0, 0])
    rows = np.flatnonzero(np.isfinite(labels).all(axis=1))
    has_model = is_inside_grid(atmospheres, labels[rows])
    rows = rows[has_model & is_inside_grid(atmospheres, warmer_labels[rows])]

    log_observed = np.log10(resample_flux(miles[rows], nm))
    log_model = np.log10(compute_model_flux(atmospheres, labels[rows], nm))
    log_warmer_model = np.log10(compute_model_flux(atmospheres, warmer_labels[rows], nm))
    is_complete = np.isfinite(log_observed).all(axis=1)
    residuals = (log_observed - log_model)[is_complete]
    teff_effects = (log_warmer_model - log_model)[is_complete]

    dust_effect = compute_extinction_per_ebv(nm)
    for residual, teff_effect in zip(residuals, teff_effects, strict=True):
        design = np.column_stack([np.ones(len(nm)), dust_effect, teff_effect])
        coefficients, *_ = np.linalg.lstsq(design, residual)
        residual -= design @ coefficients
    return labels[rows][is_complete], residuals


def compute_mean_offsets(miles: snn.Spectra, nm: np.ndarray) -> dict[str, np.ndarray]:
    """Return the mean residual at wavelengths `nm` of the stars in `miles` around each node."""
    miles_nm = nm[(nm > miles.grid.nm[0] + 1) & (nm < miles.grid.nm[-1] - 3)]
    labels, residuals = compute_residuals(miles, miles_nm)

    nodes = make_nodes(OFFSET_TEFFS)
    weights = np.exp(-0.5 * (((nodes[:, None] - labels) / KERNEL_WIDTHS) ** 2).sum(axis=2))
    is_phoenix_node = nodes[:, 0] < np.log10(MIN_KURUCZ_TEFF)
    is_phoenix_star = labels[:, 0] < np.log10(MIN_KURUCZ_TEFF)
    weights[is_phoenix_node[:, None] != is_phoenix_star] = 0
    # The extra weight of 1 shrinks the offset to 0 where there are no stars.
    offsets = weights @ residuals / (weights.sum(axis=1, keepdims=True) + 1)

    # Beyond the range of MILES, an offset keeps its mean at that end. Only three samples are used
    # at the blue end, so that they lie below the Balmer jump.
    blue_ends = offsets[:, :3].mean(axis=1)
    red_ends = offsets[:, -8:].mean(axis=1)
    extended_offsets = [
        np.interp(nm, miles_nm, offset, left=blue_end, right=red_end)
        for offset, blue_end, red_end in zip(offsets, blue_ends, red_ends, strict=True)
    ]
    return {"offset_labels": nodes, "offset_millidex": to_millidex(np.array(extended_offsets))}


if __name__ == "__main__":
    if len(sys.argv) != 3:
        sys.exit(__doc__)
    differences = compute_grid_differences(Path(sys.argv[1]))
    mean_offsets = compute_mean_offsets(snn.read(sys.argv[2]), differences["nm"])
    np.savez_compressed(OUTPUT_PATH, **differences, **mean_offsets)
    print(f"{OUTPUT_PATH}: {OUTPUT_PATH.stat().st_size / 1e3:.0f} kB")
