"""Simulate optical spectra that resemble ordinary stars: Wolf-Rayet and carbon stars, galaxies.

Every function takes evenly spaced wavelengths `nm`, of shape (samples,), and returns F_λ in shape
(objects, samples).
"""

import math

import numpy as np
from numpy.random import Generator

from .._utils.validation import Array

# (wavelength in nm, approximate relative strength)
_NITROGEN_LINES = (
    (405.8, 0.3), (410, 0.3), (454.1, 0.15), (464, 0.6), (468.6, 1), (486, 0.2),
    (541.1, 0.25), (580.8, 0.15), (587.6, 0.2), (656, 0.5), (711, 0.4), (823.7, 0.15),
)  # fmt: skip
_CARBON_LINES = (
    (432.5, 0.15), (444.1, 0.2), (465, 1), (468.6, 0.3), (547, 0.1), (569.6, 0.5),
    (580.8, 1), (587.6, 0.2), (657, 0.4), (674, 0.3), (723, 0.4), (772.6, 0.3), (850, 0.2),
)  # fmt: skip
_NEBULAR_LINES = (
    (372.7, 1), (434, 0.15), (486.1, 0.3), (495.9, 0.15), (500.7, 0.45), (656.3, 1.2),
    (658.4, 0.4), (671.6, 0.25), (673.1, 0.2),
)  # fmt: skip
# (band head in nm, optical depth, decay length in nm). C₂ bands decay towards the blue, so their
# lengths are negative. CN bands decay towards the red.
_CARBON_BANDS = (
    (421.6, 0.8, -6), (438.2, 0.6, -5), (473.7, 1, -10), (516.5, 1.3, -14), (563.5, 0.9, -18),
    (619.1, 0.4, -16), (692.5, 0.45, 25), (787.5, 0.6, 35), (914, 0.6, 35),
)  # fmt: skip
_NEBULAR_RELATIVE_SIGMA = 5e-4  # 150 km/s
_GROUP_COUNT = 20  # the objects of a group have the same line width or the same redshift


def simulate_wolf_rayet_stars(nm: Array, count: int, rng: Generator) -> Array:
    """Return hot continua with broad emission lines of helium, and of nitrogen or carbon.

    `count` is rounded up to a multiple of 20.
    """
    group_size = math.ceil(count / _GROUP_COUNT)
    groups = []
    for group_index in range(_GROUP_COUNT):
        lines = _NITROGEN_LINES if group_index % 2 == 0 else _CARBON_LINES
        heights = 10 ** rng.uniform(-0.4, 1.2, (group_size, 1))
        relative_sigma = 10 ** rng.uniform(-3, -2.2)
        groups.append(1 + heights * _draw_emission(nm, lines, relative_sigma, group_size, rng))
    return np.vstack(groups) * (nm / 500) ** -3


def simulate_carbon_stars(nm: Array, giant_flux: Array, rng: Generator) -> Array:
    """Return the G and K giants in `giant_flux`, absorbed by the bands of C₂ and CN."""
    head_nm, depth, decay_nm = np.array(_CARBON_BANDS).T[:, :, None]
    distance = (nm - head_nm) / decay_nm
    envelope = np.where(distance > 0, depth * np.exp(-distance.clip(0)), 0)
    optical_depths = envelope * (1 + 0.25 * np.cos(15 * distance))
    band_strengths = rng.lognormal(0, 0.35, (len(giant_flux), len(_CARBON_BANDS)))
    band_strengths *= rng.uniform(0.3, 1.8, (len(giant_flux), 1))
    return giant_flux * np.exp(-band_strengths @ optical_depths)


def simulate_galaxies(nm: Array, rest_nm: Array, star_flux: Array, rng: Generator) -> Array:
    """Return redshifted blends of two stars each, half of them with nebular emission lines.

    `star_flux` has the shape (stars, len(rest_nm)), and the result has a row for each star.
    """
    star_flux = star_flux / star_flux.mean(axis=1, keepdims=True)
    groups = []
    for group_flux in np.array_split(star_flux, _GROUP_COUNT):
        group_size = len(group_flux)
        rest_flux = group_flux + rng.random((group_size, 1)) * rng.permutation(group_flux)
        heights = 10 ** rng.uniform(-0.5, 1, (group_size, 1))
        heights[::2] = 0
        emission = _draw_emission(rest_nm, _NEBULAR_LINES, _NEBULAR_RELATIVE_SIGMA, group_size, rng)
        rest_flux += heights * emission

        redshift = 10 ** rng.uniform(-2, -0.4)
        emitted_nm = nm / (1 + redshift)
        # There is no flux below `rest_nm`, so the spectrum is mirrored about its first sample.
        emitted_nm = rest_nm[0] + np.abs(emitted_nm - rest_nm[0])
        columns = np.searchsorted(rest_nm, emitted_nm).clip(0, len(rest_nm) - 1)
        groups.append(rest_flux[:, columns])
    return np.vstack(groups)


def _draw_emission(
    nm: Array,
    lines: tuple[tuple[float, float], ...],
    relative_sigma: float,
    count: int,
    rng: Generator,
) -> Array:
    """Return `count` sums of Gaussian `lines`, with lognormal scatter in their strengths.

    A line's standard deviation is `relative_sigma` times its wavelength, and at least one sample.
    """
    centre, strength = np.array(lines).T[:, :, None]
    sigma = np.maximum(relative_sigma * centre, nm[1] - nm[0])
    profiles = strength * np.exp(-0.5 * np.minimum(((nm - centre) / sigma) ** 2, 50))
    return rng.lognormal(0, 0.5, (count, len(lines))) @ profiles
