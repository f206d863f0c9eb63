"""Making faint copies of bright stars, with the noise of real field stars."""

from pathlib import Path

import numpy as np
from astropy.table import Table
from numpy.random import Generator

from .._utils.validation import Array
from ..model.inputs import InputArrays
from ..spectra import xp
from ..spectra.container import Spectra
from .basis import BAND_SLICES, BASIS_SCALE, COEFFICIENT_COUNT, WAVELENGTH_NM, build_basis
from .stars import get_test_mask, load_labelled_stars

_IS_BLUE = (WAVELENGTH_NM > 400) & (WAVELENGTH_NM < 640)
_IS_RED = (WAVELENGTH_NM > 640) & (WAVELENGTH_NM < 900)
_IS_BLUE_OR_RED = _IS_BLUE | _IS_RED
# A donor is the field star whose errors a row receives. It is the closest in colour among
# `_CANDIDATE_COUNT` stars, drawn within `_RANK_WINDOW` ranks of the requested G magnitude.
_CANDIDATE_COUNT = 12
_RANK_WINDOW = 30
# Rows are divided into this many interleaved groups. Every second group gets correlated noise.
_NOISE_GROUP_COUNT = 32


class FieldNoise:
    """The noise of unselected field stars. Each can donate its errors to another spectrum.

    Parameters
    ----------
    data_directory : Path
        The directory of the Gaia files.
    is_test : bool
        Whether to use the field stars that are reserved for testing, rather than the others. The
        noise of their coefficients is always independent.

    Attributes
    ----------
    stars : Spectra
        The field stars.
    """

    def __init__(self, data_directory: Path, is_test: bool) -> None:
        table = Table.read(data_directory / "xp-field.fits.gz")
        table = table[get_test_mask(len(table)) == is_test]
        self.stars = Spectra.from_gaia(table)
        level = _compute_level(self.stars.flux.value)
        self._g_mag = _fit_zero_point(data_directory) - 2.5 * np.log10(level)
        self._colour = _compute_colour(self.stars.flux.value)

        # Errors and variances are stored relative to each star's level.
        errors = np.hstack([table[f"{band}_coefficient_errors"] for band in BAND_SLICES])
        self._coefficient_errors = (errors / (BASIS_SCALE * level)[:, None]).astype(np.float32)
        self._sample_variances = self._coefficient_errors**2 @ build_basis() ** 2
        self._mixing_matrices = [] if is_test else _load_mixing_matrices(data_directory)

    def add_noise(self, rows: InputArrays, g_mag: Array, rng: Generator) -> InputArrays:
        """Add the noise of a star of similar colour, near each row's `g_mag`, to flux and errors.

        `rows` holds only the samples, and keeps its level.
        """
        flux = rows.values
        assert rows.errors is not None
        donors = self._draw_donors(flux, g_mag, rng)
        coefficient_noise = self._coefficient_errors[donors] * self._draw_deviates(len(flux), rng)
        level = _compute_level(flux)[:, None].astype(np.float32)
        noisy_flux = flux + level * (coefficient_noise @ build_basis())
        errors = level * np.sqrt(self._sample_variances[donors] + (rows.errors / level) ** 2)
        return InputArrays(noisy_flux, errors)

    def make_faint_copies(self, stars: Spectra, g_mag: float) -> Spectra:
        """Return `stars` with the noise of `g_mag`, for scoring. The model ignores their level."""
        rows = InputArrays(stars.flux.value, stars.error_values)
        noisy = self.add_noise(rows, np.full(len(stars), g_mag), np.random.default_rng(1))
        assert noisy.errors is not None
        flux = noisy.values << xp.FLUX_UNIT
        return Spectra(stars.wavelength, flux, noisy.errors << xp.FLUX_UNIT, meta=stars.meta)

    def _draw_donors(self, flux: Array, g_mag: Array, rng: Generator) -> Array:
        """Return the index of a field star for each row of `flux`."""
        order = np.argsort(self._g_mag)
        ranks = np.searchsorted(self._g_mag[order], g_mag)
        ranks = ranks.clip(_RANK_WINDOW, len(order) - _RANK_WINDOW)
        offsets = rng.integers(-_RANK_WINDOW, _RANK_WINDOW, (len(flux), _CANDIDATE_COUNT))
        candidates = order[ranks[:, None] + offsets]
        colour_differences = abs(self._colour[candidates] - _compute_colour(flux)[:, None])
        return candidates[np.arange(len(flux)), colour_differences.argmin(axis=1)]

    def _draw_deviates(self, row_count: int, rng: Generator) -> Array:
        """Return (rows, 110) standard normal deviates, half of them with real correlations."""
        deviates = rng.standard_normal((row_count, COEFFICIENT_COUNT), np.float32)
        if self._mixing_matrices:
            for group_index in range(0, _NOISE_GROUP_COUNT, 2):
                group = slice(group_index, None, _NOISE_GROUP_COUNT)
                matrix = self._mixing_matrices[rng.integers(len(self._mixing_matrices))]
                deviates[group] = deviates[group] @ matrix
        return deviates


def _compute_level(flux: Array) -> Array:
    """Return each row's mean flux from 400 to 900 nm, a proxy for that in the G band."""
    return flux[:, _IS_BLUE_OR_RED].mean(axis=1, dtype=float)


def _compute_colour(flux: Array) -> Array:
    """Return the fraction of each row's flux from 400 to 900 nm that lies below 640 nm."""
    return flux[:, _IS_BLUE].sum(axis=1) / abs(flux[:, _IS_BLUE_OR_RED]).sum(axis=1)


def _fit_zero_point(data_directory: Path) -> float:
    """Return the G magnitude of a level of 1, from the labelled stars."""
    stars = load_labelled_stars(data_directory).known
    return np.median(stars.meta["g_mag"] + 2.5 * np.log10(_compute_level(stars.flux.value)))


def _load_mixing_matrices(data_directory: Path) -> list[Array]:
    """Return (110, 110) matrices that give independent noise the correlations of real sources."""
    matrices = []
    for source in Table.read(data_directory / "xp-nebulae.fits.gz"):
        correlation = np.eye(COEFFICIENT_COUNT)  # `cholesky` reads only the lower triangle
        for band, columns in BAND_SLICES.items():
            block = correlation[columns, columns]  # a view
            block[np.tril_indices_from(block, -1)] = source[f"{band}_coefficient_correlations"]
        matrices.append(np.linalg.cholesky(correlation).T.astype(np.float32))
    return matrices
