"""The objects that "gaia-xp" should flag: real ones, and simulated ones as XP would record them."""

from pathlib import Path

import astropy.units as u
import numpy as np
from numpy.random import Generator
from scipy.ndimage import median_filter

from .._utils.validation import Array
from ..io.reader import read
from ..spectra.model_library import library
from ..spectra.reddening import compute_dust_transmission, compute_extinction_per_ebv
from ..synthetic.non_stellar import simulate_non_stellar
from ..training.outlier_classes import OutliersByClass, concatenate_outliers, label_outliers
from ..training.outliers import draw_non_stellar
from .basis import WAVELENGTH_NM, project_onto_basis
from .stars import (
    H_ALPHA_NM,
    MAX_TEFF,
    estimate_continuum,
    get_columns,
    load_emission_nebulae,
    load_standards,
    load_white_dwarfs,
)

# The FWHM of calibrated XP spectra at some wavelengths, both in nm (Montegriffo et al. 2023).
_FWHM_WAVELENGTH_NM = (336, 400, 500, 635, 645, 800, 1020)
_FWHM_NM = (5, 7, 14, 28, 9, 12, 17)
_FINE_WAVELENGTH_NM = np.arange(320.0, 1060)
_H_ALPHA_INDEX = int(np.argmin(abs(WAVELENGTH_NM - H_ALPHA_NM)))
_BALMER_JUMP_NM = 375
_HAS_BALMER_LINES = (WAVELENGTH_NM > _BALMER_JUMP_NM) & (WAVELENGTH_NM < 520)
_MIN_SUBDWARF_TEFF = 20_000


def simulate_objects(
    data_directory: Path, star_flux: Array, count: int, rng: Generator
) -> OutliersByClass:
    """Return about 1.3 × `count` objects, without errors. `star_flux` holds bright normal stars."""
    tenth = count // 10
    nebulae = load_emission_nebulae(data_directory).known.flux.value
    white_dwarfs = load_white_dwarfs(data_directory).known.flux.value
    ripples = _extract_ripples(white_dwarfs)
    parts: list[OutliersByClass] = []

    flux = _add_emission(rng.choice(star_flux, 4 * tenth), nebulae, rng)
    parts.append(label_outliers(flux, "emission_line"))
    flux = project_onto_basis(simulate_non_stellar(WAVELENGTH_NM, tenth, rng))
    parts.append(label_outliers(_add_emission(flux, nebulae, rng), "emission_line"))

    flux = _blend_and_redden(nebulae, tenth, rng, mean_ebv=0.3)
    parts.append(label_outliers(flux, "nebula"))
    flux = _blend_and_redden(white_dwarfs, tenth, rng, mean_ebv=0.04)
    parts.append(label_outliers(flux, "white_dwarf"))
    flux = _blend_and_redden(_load_o_stars(data_directory), tenth // 2, rng, mean_ebv=0.04)
    parts.append(label_outliers(_add_ripples(flux, ripples, rng), "hot_star"))
    flux = _blend_and_redden(_load_ultracool_dwarfs(data_directory), tenth // 4, rng, mean_ebv=0.01)
    parts.append(label_outliers(flux, "ultracool_dwarf"))

    flux = _blend_and_redden(_load_hot_models(), 2 * tenth, rng, mean_ebv=0.08)
    parts.append(label_outliers(_add_ripples(flux, ripples, rng), "hot_star"))
    flux, class_names = draw_non_stellar(_FINE_WAVELENGTH_NM, 3 * tenth, rng)
    parts.append(label_outliers(_add_ripples(_convolve_to_xp(flux), ripples, rng), class_names))
    return concatenate_outliers(parts)


def _load_o_stars(data_directory: Path) -> Array:
    """Return the flux of the standards that are too hot for the model."""
    standards = load_standards(data_directory)
    [teff] = get_columns(standards, ["teff"]).T
    return standards[teff > MAX_TEFF].flux.value


def _load_ultracool_dwarfs(data_directory: Path) -> Array:
    """Return the mean spectra of the types from M6 to L."""
    templates = read(data_directory / "xp-types.fits.gz")
    spectral_types = [str(name) for name in templates.meta["spectral_type"]]
    is_ultracool = [name.startswith("L") or "M6" < name < "N" for name in spectral_types]
    return templates.flux.value[is_ultracool]


def _load_hot_models() -> Array:
    """Return XP spectra of the model atmospheres that are too hot, or that resemble subdwarfs."""
    models = library()
    teff = models.meta["teff"].value
    is_subdwarf = (teff > _MIN_SUBDWARF_TEFF) & (models.meta["logg"] == 5)
    hot_models = models[(teff >= MAX_TEFF) | is_subdwarf]
    return _convolve_to_xp(hot_models.resample(_FINE_WAVELENGTH_NM * u.nm).flux.value)


def _convolve_to_xp(fine_flux: Array) -> Array:
    """Return spectra that are sampled at `_FINE_WAVELENGTH_NM`, as XP would record them."""
    fwhm = np.interp(WAVELENGTH_NM, _FWHM_WAVELENGTH_NM, _FWHM_NM)
    distance = (_FINE_WAVELENGTH_NM[:, None] - WAVELENGTH_NM) / fwhm
    weights = np.exp(-4 * np.log(2) * distance**2)
    return project_onto_basis(fine_flux @ (weights / weights.sum(axis=0)))


def _extract_ripples(white_dwarfs: Array) -> Array:
    """Return the relative ripples of XP's calibration, from real spectra with few lines."""
    ripples = white_dwarfs / median_filter(white_dwarfs, (1, 15), mode="nearest") - 1
    ripples[:, _HAS_BALMER_LINES] = 0
    return ripples


def _add_ripples(flux: Array, ripples: Array, rng: Generator) -> Array:
    """Add a random multiple of one of `ripples` to each row: models are smoother than XP."""
    amplitude = rng.uniform(0, 1.5, (len(flux), 1))
    return project_onto_basis(flux * (1 + amplitude * rng.choice(ripples, len(flux))))


def _blend_and_redden(flux: Array, count: int, rng: Generator, mean_ebv: float) -> Array:
    """Return `count` blends of two rows of `flux`, 70% of them behind some dust."""
    flux = flux / abs(flux).mean(axis=1, keepdims=True)
    first = rng.choice(flux, count)
    second = rng.choice(flux, count)
    ebv = rng.exponential(mean_ebv, (count, 1))
    is_reddened = rng.random((count, 1)) < 0.7
    blends = first + rng.uniform(0, 0.7, (count, 1)) ** 2 * (second - first)
    extinction_per_ebv = compute_extinction_per_ebv(WAVELENGTH_NM)
    return blends * compute_dust_transmission(np.where(is_reddened, ebv, 0), extinction_per_ebv)


def _add_emission(flux: Array, nebulae: Array, rng: Generator) -> Array:
    """Add Hα emission to each row: alone, or with the other lines of one of the real `nebulae`."""
    count = len(flux)
    sigma_nm = rng.uniform(2, 7, (count, 1))
    lines = project_onto_basis(np.exp(-0.5 * ((WAVELENGTH_NM - H_ALPHA_NM) / sigma_nm) ** 2))
    nebular_lines = nebulae - estimate_continuum(nebulae)
    lines[::2] = rng.choice(nebular_lines, len(lines[::2]))

    # The peak is 0.3 to 5 times the continuum, and for some rows 20 times more than that.
    log_peak = rng.uniform(np.log(0.3), np.log(5), count)
    log_peak[rng.random(count) < 0.2] += 3
    continuum = abs(_get_h_alpha_window(flux, 10).mean(axis=1))
    line_scale = np.exp(log_peak) * continuum / _get_h_alpha_window(lines, 2).max(axis=1)

    # Ionised gas also emits a continuum below the Balmer jump.
    jump_height = rng.uniform(0, 1, (count, 1)) ** 3
    jump_distance = (WAVELENGTH_NM - _BALMER_JUMP_NM).clip(-50, 200) / 8
    balmer_continuum = project_onto_basis(jump_height / (1 + np.exp(jump_distance)))
    level = abs(flux).mean(axis=1, keepdims=True)
    return flux + balmer_continuum * level + lines * line_scale[:, None]


def _get_h_alpha_window(flux: Array, half_width: int) -> Array:
    """Return the columns of `flux` within `half_width` samples of Hα."""
    return flux[:, _H_ALPHA_INDEX - half_width : _H_ALPHA_INDEX + half_width + 1]
