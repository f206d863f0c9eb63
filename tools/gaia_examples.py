"""Write the Gaia example files that ship with stellarnn. All hold test stars of "gaia-xp"."""

from pathlib import Path

import numpy as np
from astropy.table import Table
from scipy.optimize import nnls

import stellarnn as snn
from stellarnn.gaia.basis import (
    BAND_SLICES,
    BASIS_SCALE,
    SAMPLE_COUNT,
    WAVELENGTH_NM,
    build_basis,
    project_onto_basis,
)
from stellarnn.gaia.field_noise import FieldNoise
from stellarnn.gaia.stars import (
    H_ALPHA_NM,
    MAGNITUDE_NAMES,
    MAIN_TARGET_NAMES,
    StarGroups,
    group_stars,
    load_labelled_stars,
)
from stellarnn.spectra.container import concatenate_spectra

SAMPLED_EXAMPLE_COUNT = 24
# The fit gives some coefficients an error of 0, so errors are clipped to this fraction of the
# largest error in their band.
MIN_RELATIVE_ERROR = 0.01


def write_examples(data_directory: Path, output_directory: Path) -> None:
    """Write one file of sampled spectra, and one of coefficients."""
    groups = group_stars(load_labelled_stars(data_directory).test)
    sampled = groups.cool[:SAMPLED_EXAMPLE_COUNT]
    sampled.meta.keep_columns(["source_id", *MAIN_TARGET_NAMES])
    sampled.write(output_directory / "gaia-examples.fits", overwrite=True)

    table = build_coefficient_examples(groups, FieldNoise(data_directory, is_test=True))
    table.write(output_directory / "gaia-coefficients.fits", overwrite=True)


def build_coefficient_examples(groups: StarGroups, field_noise: FieldNoise) -> Table:
    """Return six varied stars, in the layout of XP_CONTINUOUS."""
    faint_star = field_noise.make_faint_copies(groups.cool[[2]], g_mag=17)
    stars = concatenate_spectra(
        [groups.cool[:2], groups.m_dwarfs[[0]], groups.hot[[0]], faint_star, groups.cool[[3]]]
    )
    flux = stars.flux.value.astype(float) * BASIS_SCALE
    h_alpha = project_onto_basis(np.exp(-0.5 * ((WAVELENGTH_NM - H_ALPHA_NM) / 4) ** 2))
    flux[-1] *= 1 + 1.5 * h_alpha
    coefficients = np.linalg.lstsq(build_basis().T.astype(float), flux.T)[0].T
    errors = fit_coefficient_errors(stars)

    table = Table(stars.meta["source_id", *MAIN_TARGET_NAMES, *MAGNITUDE_NAMES])
    table.meta.clear()
    table.rename_columns(MAIN_TARGET_NAMES, [f"apogee_{name}" for name in MAIN_TARGET_NAMES])
    table["note"] = ["cool", "cool", "M dwarf", "hot", "noise of G = 17 added", "H-alpha added"]
    for band, columns in BAND_SLICES.items():
        band_errors = errors[:, columns]
        band_errors = np.maximum(band_errors, MIN_RELATIVE_ERROR * band_errors.max())
        table[f"{band}_coefficients"] = coefficients[:, columns]
        table[f"{band}_coefficient_errors"] = band_errors.astype(np.float32)
    return table


def fit_coefficient_errors(stars: snn.Spectra) -> np.ndarray:
    """Return the independent (stars, 110) errors that best reproduce those of the samples."""
    variances = []
    for sample_errors in stars.error.value * BASIS_SCALE:
        relative_contributions = build_basis().T ** 2 / sample_errors[:, None] ** 2
        star_variances, _ = nnls(relative_contributions, np.ones(SAMPLE_COUNT))
        variances.append(star_variances)
    return np.sqrt(variances)
