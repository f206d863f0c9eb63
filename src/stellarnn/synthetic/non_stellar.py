"""Simulate objects that are not ordinary stars, as outliers for a novelty detector.

Every function takes the wavelengths `nm`, of shape (samples,), and returns F_λ in shape
(objects, samples).
"""

import math
from collections.abc import Mapping

import numpy as np
from numpy.random import Generator

from .._utils.validation import Array
from ..spectra.planck import compute_black_body

# (rest wavelength in nm, approximate relative strength)
_BALMER_LINES = (
    (656.3, 0.75), (486.1, 1), (434.0, 0.95), (410.2, 0.8), (397.0, 0.6), (388.9, 0.35),
)  # fmt: skip
_HELIUM_LINES = (
    (388.9, 0.7), (402.6, 0.8), (447.1, 1), (471.3, 0.4), (492.2, 0.6), (587.6, 0.6),
)  # fmt: skip
_QUASAR_LINES = (
    (121.6, 2), (140, 0.3), (154.9, 1), (190.9, 0.4), (279.8, 0.5), (434, 0.2), (486.1, 0.6),
    (500.7, 0.4), (656.3, 2),
)  # fmt: skip

# The spectral types of white dwarfs: with hydrogen lines, with helium lines, and without lines.
_TYPE_DA, _TYPE_DB, _TYPE_DC = range(3)
_TYPE_PROBABILITIES = (0.75, 0.1, 0.15)
_MIN_TEFF_WITH_LINES = 5500
_TEFF_OF_STRONGEST_LINES = 13_000
_LINE_WING_NM = 60  # a profile is evaluated only within this distance of its centre
_BALMER_JUMP_NM = 385

# Objects are simulated in equal batches: two of white dwarfs, and one of each other class.
_BATCH_COUNT = 6


def simulate_non_stellar(nm: Array, count: int, rng: Generator) -> Array:
    """Return `count` spectra of all classes in random order, each with a mean of 1."""
    flux, _ = shuffle_classes(simulate_non_stellar_by_class(nm, count, rng), count, rng)
    return flux


def simulate_non_stellar_by_class(nm: Array, count: int, rng: Generator) -> dict[str, Array]:
    """Return a mapping from class name to spectra, each with a mean of 1.

    The total is `count`, rounded up to a multiple of 6. A third are white dwarfs.
    """
    batch_size = math.ceil(count / _BATCH_COUNT)
    flux_by_class = {
        "warm_dust": _simulate_warm_dust(nm, batch_size, rng),
        "power_law": _simulate_power_laws(nm, batch_size, rng),
        "quasar": _simulate_quasars(nm, batch_size, rng),
        "emission_line": _simulate_line_emitters(nm, batch_size, rng),
        "white_dwarf": np.vstack([simulate_white_dwarfs(nm, batch_size, rng) for _ in range(2)]),
    }
    return {name: flux / flux.mean(axis=1, keepdims=True) for name, flux in flux_by_class.items()}


def shuffle_classes(
    flux_by_class: Mapping[str, Array], count: int, rng: Generator
) -> tuple[Array, Array]:
    """Return `count` spectra of `flux_by_class` in random order, and the class name of each."""
    flux = np.vstack(list(flux_by_class.values()))
    class_sizes = [len(class_flux) for class_flux in flux_by_class.values()]
    class_names = np.repeat(list(flux_by_class), class_sizes)
    selected_rows = rng.permutation(len(flux))[:count]
    return flux[selected_rows], class_names[selected_rows]


def _simulate_warm_dust(nm: Array, count: int, rng: Generator) -> Array:
    """Return black bodies from 1000 to 4500 K."""
    temperature = np.exp(rng.uniform(np.log(1000), np.log(4500), (count, 1)))
    return compute_black_body(nm, temperature)


def _simulate_power_laws(nm: Array, count: int, rng: Generator) -> Array:
    """Return power laws, half of which are constant in F_λ, λF_λ or F_ν."""
    flat_exponent = rng.choice([0, 0, -1, -2], (count, 1))
    is_flat = rng.random((count, 1)) < 0.5
    exponent = np.where(is_flat, flat_exponent, rng.uniform(-3.2, 3, (count, 1)))
    return (nm / np.median(nm)) ** exponent


def _compute_gaussian(nm: Array, centre: Array, sigma: Array) -> Array:
    """Return a profile with a peak of 1. The exponent is capped, to avoid underflow."""
    return np.exp(-0.5 * np.minimum(((nm - centre) / sigma) ** 2, 100))


def _simulate_quasars(nm: Array, count: int, rng: Generator) -> Array:
    """Return power laws with broad emission lines, at redshifts from 0 to 4."""
    redshift_factor = 1 + rng.uniform(0, 2, (count, 1)) ** 2
    relative_sigma = 10 ** rng.uniform(-2.5, -1.5, (count, 1))
    normalized_flux = np.ones((count, len(nm)))
    for rest_nm, strength in _QUASAR_LINES:
        height = strength * rng.lognormal(0, 0.6, (count, 1))
        sigma = relative_sigma * rest_nm * redshift_factor
        normalized_flux += height * _compute_gaussian(nm, rest_nm * redshift_factor, sigma)
    continuum = (nm / np.median(nm)) ** rng.uniform(-2.6, 0.5, (count, 1))
    return continuum * normalized_flux


def _simulate_line_emitters(nm: Array, count: int, rng: Generator) -> Array:
    """Return power laws with up to four emission lines at random wavelengths."""
    normalized_flux = np.ones((count, len(nm)))
    for _ in range(4):
        centre = rng.choice(nm, (count, 1))
        height = 10 ** rng.uniform(-0.7, 1, (count, 1))
        is_present = rng.random((count, 1)) < 0.7
        sigma = centre * 10 ** rng.uniform(-2.6, -1.4, (count, 1))
        normalized_flux += np.where(is_present, height, 0) * _compute_gaussian(nm, centre, sigma)
    return _simulate_power_laws(nm, count, rng) * normalized_flux


def simulate_white_dwarfs(nm: Array, count: int, rng: Generator) -> Array:
    """Return black bodies, most with pressure-broadened hydrogen lines, some with helium lines."""
    shape = (count, 1)
    teff = np.exp(rng.uniform(np.log(3500), np.log(80000), shape))
    spectral_type = rng.choice(len(_TYPE_PROBABILITIES), shape, p=_TYPE_PROBABILITIES)
    spectral_type[teff < _MIN_TEFF_WITH_LINES] = _TYPE_DC
    has_hydrogen = spectral_type == _TYPE_DA

    strength = _draw_line_strength(teff, rng)
    depth = (strength * rng.uniform(0.35, 0.85, shape)).clip(0.1)
    width_nm = (1.5 + 3.5 * strength) * rng.lognormal(0, 0.35, shape)
    profile_exponent = rng.uniform(0.9, 2.2, shape)

    # Hydrogen's opacity makes the continuum bluer than a black body's.
    blue_slope = np.where(has_hydrogen, rng.uniform(-0.2, 0.45, shape).clip(0), 0)
    flux = compute_black_body(nm, teff) * (nm / 500) ** -blue_slope

    for line_type, lines in ((_TYPE_DA, _BALMER_LINES), (_TYPE_DB, _HELIUM_LINES)):
        rows = spectral_type[:, 0] == line_type
        for centre, relative_strength in lines:
            is_near = abs(nm - centre) < _LINE_WING_NM
            # A Stark profile has a sharper core than a Lorentzian, and higher lines are narrower.
            line_width = width_nm[rows] * relative_strength**0.4
            distance = (abs(nm[is_near] - centre) / line_width) ** profile_exponent[rows]
            line_depth = depth * relative_strength ** rng.uniform(0.2, 1.3, shape)
            absorption = line_depth[rows] / (1 + distance + 0.03 * distance * distance)
            flux[np.ix_(rows, is_near)] *= 1 - absorption

    jump_depth = np.where(has_hydrogen, strength**2 * rng.uniform(0, 0.55, shape), 0)
    return flux * (1 - jump_depth / (1 + np.exp(np.minimum((nm - _BALMER_JUMP_NM) / 9, 50))))


def _draw_line_strength(teff: Array, rng: Generator) -> Array:
    """Return line strengths from 0 to 1. For 70% of the white dwarfs, `teff` determines them."""
    log_teff_sigma = np.where(teff > _TEFF_OF_STRONGEST_LINES, 0.95, 0.4)
    strength = np.exp(-0.5 * (np.log(teff / _TEFF_OF_STRONGEST_LINES) / log_teff_sigma) ** 2)
    follows_teff = rng.random(teff.shape) < 0.7
    return np.where(follows_teff, strength, rng.uniform(0.4, 1, teff.shape))
