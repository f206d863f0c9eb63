"""Sample the stars that a model is trained on. docs/models/diva.md cites the numbers' sources."""

from collections.abc import Callable, Mapping
from functools import partial

import numpy as np
from astropy.table import Table
from numpy.random import Generator
from numpy.typing import ArrayLike

from .._utils.validation import Array, as_real_array, check_choice, require_all
from ..spectra.atmospheres import Atmospheres, get_label_array
from ..spectra.metadata import as_table
from ..spectra.reddening import MAX_EBV

# Takes (count, rng), and returns up to `count` rows of log10 Teff, log g, [M/H] and E(B-V).
type PriorSampler = Callable[[int, Generator], Array]
type StarTable = Table | Mapping[str, ArrayLike]
type Prior = str | StarTable | Callable[[int, Generator], StarTable]

PRIORS = ("field", "grid")
_COLUMNS = ("teff", "logg", "mh", "ebv")

_POPULATIONS = np.array(
    [
        # fraction, mean [M/H], standard deviation of [M/H]
        (0.8, -0.2, 0.3),  # thin disc
        (0.12, -0.7, 0.4),  # thick disc
        (0.08, -1.6, 0.5),  # halo
    ]
)
_THIN_DISC = 0

# Luminous stars are seen far along the Galactic plane, behind more dust. A prior without them
# would misidentify a reddened B star as a cool one.
_STAR_TYPES = np.array(
    [
        # fraction, median Teff, standard deviation of ln Teff, fraction in the plane
        (0.42, 5900, 0.09, 0),  # FGK dwarfs
        (0.08, 4100, 0.18, 0),  # cooler dwarfs
        (0.15, 8500, 0.16, 0.25),  # A stars
        (0.1, 19000, 0.42, 0.6),  # OB stars
        (0.25, 4600, 0.1, 0.1),  # giants
    ]
)
_GIANT_TYPE = 4

# (Teff, mean log g, standard deviation of log g)
_DWARF_LOCUS = np.array(
    [
        (3500, 4.7, 0.2),
        (4750, 4.55, 0.15),
        (5750, 4.25, 0.28),
        (7000, 4.05, 0.3),
        (9000, 3.85, 0.3),
        (20000, 3.8, 0.35),
    ]
)
_GIANT_LOCUS = np.array(
    [
        (3000, 0, 0.4),
        (3700, 0.8, 0.45),
        (4250, 1.55, 0.5),
        (4750, 2.5, 0.55),
        (5500, 3.1, 0.5),
    ]
)

_EBV_PER_KPC = 0.25  # in the mid-plane
_DUST_SCALE_HEIGHT_KPC = 0.103
_LOCAL_BUBBLE_KPC = 0.05  # the radius of the dust-free region around the Sun
_MAX_DISTANCE_KPC = 4
_MEAN_PLANE_EBV = 0.9  # added to the stars in the plane
_MAX_FIELD_EBV = 3
# This fraction of the field comes from the grid prior, so that every model has some probability.
_GRID_FRACTION = 0.1


def sample_grid_prior(atmospheres: Atmospheres, count: int, rng: Generator) -> Array:
    """Return `count` stars distributed as the models are, with E(B-V) uniform from 0 to 1."""
    return np.column_stack([atmospheres.draw_stars(count, rng), rng.random(count)])


def sample_field_prior(atmospheres: Atmospheres, count: int, rng: Generator) -> Array:
    """Return up to `count` Galactic field stars. Those with E(B-V) above 3 are dropped."""
    type_fractions, median_teff, log_teff_sigma, plane_fractions = _STAR_TYPES.T
    star_type = rng.choice(len(_STAR_TYPES), count, p=type_fractions)
    teff = median_teff[star_type] * np.exp(log_teff_sigma[star_type] * rng.normal(size=count))
    mean_logg, logg_sigma = np.where(
        star_type == _GIANT_TYPE,
        _interpolate_locus(_GIANT_LOCUS, teff),
        _interpolate_locus(_DWARF_LOCUS, teff),
    )
    mh = _draw_metallicity(teff, rng)
    teff *= 10 ** (-0.025 * np.minimum(mh, 0))  # metal-poor stars are hotter
    ebv = _draw_ebv(plane_fractions[star_type], rng)
    logg = rng.normal(mean_logg, logg_sigma)

    stars = np.column_stack([np.log10(teff), logg, mh, ebv])
    _mix_in_grid_stars(stars, atmospheres, rng)
    return stars[stars[:, 3] <= _MAX_FIELD_EBV]


def _interpolate_locus(locus: Array, teff: Array) -> tuple[Array, Array]:
    """Return the mean and the standard deviation of log g at each `teff`."""
    locus_teff, mean_logg, logg_sigma = locus.T
    return np.interp(teff, locus_teff, mean_logg), np.interp(teff, locus_teff, logg_sigma)


def _draw_metallicity(teff: Array, rng: Generator) -> Array:
    """Return [M/H] for each star, from a random Galactic population."""
    fractions, mean_mh, mh_sigma = _POPULATIONS.T
    population = rng.choice(len(_POPULATIONS), len(teff), p=fractions)
    # Most hot stars are young, and so belong to the thin disc.
    may_be_old = (teff < 7000) | (rng.random(len(teff)) < 0.2)
    population[~may_be_old] = _THIN_DISC
    return rng.normal(mean_mh[population], mh_sigma[population])


def _draw_ebv(plane_probability: Array, rng: Generator) -> Array:
    """Return E(B-V) through an exponential dust layer, at a random distance and latitude.

    `plane_probability` is each star's probability of lying behind additional dust in the plane.
    """
    count = len(plane_probability)
    distance_kpc = np.exp(rng.uniform(np.log(_LOCAL_BUBBLE_KPC), np.log(_MAX_DISTANCE_KPC), count))
    sin_latitude = rng.random(count) ** 1.5
    layer_path_kpc = _DUST_SCALE_HEIGHT_KPC / (sin_latitude + 1e-3)
    fraction_crossed = -np.expm1((_LOCAL_BUBBLE_KPC - distance_kpc) / layer_path_kpc)
    ebv = _EBV_PER_KPC * layer_path_kpc * fraction_crossed
    ebv *= rng.lognormal(-0.18, 0.6, count)  # scatter with a mean of 1
    is_in_plane = rng.random(count) < plane_probability
    return ebv + np.where(is_in_plane, rng.gamma(2, _MEAN_PLANE_EBV / 2, count), 0)


def _mix_in_grid_stars(stars: Array, atmospheres: Atmospheres, rng: Generator) -> None:
    """Overwrite the labels of a random `_GRID_FRACTION` of `stars` with the grid prior's.

    Half of those keep their E(B-V). For a quarter it is uniform up to 1, and for a quarter up to 3.
    """
    rows = np.flatnonzero(rng.random(len(stars)) < _GRID_FRACTION)
    grid_stars = sample_grid_prior(atmospheres, len(rows), rng)
    stars[rows, :3] = grid_stars[:, :3]
    ebv = stars[:, 3]  # a view
    ebv[rows[::2]] = grid_stars[::2, 3]
    ebv[rows[::4]] *= _MAX_FIELD_EBV


def as_prior_sampler(prior: Prior, atmospheres: Atmospheres) -> PriorSampler:
    """Return the sampler for a user's `prior`.

    `prior` is one of `PRIORS`, a table of stars to resample, or a function of (count, rng) that
    returns such a table. A table has the columns teff, logg, mh and ebv.
    """
    if isinstance(prior, str):
        is_field = check_choice("prior", prior, PRIORS) == "field"
        return partial(sample_field_prior if is_field else sample_grid_prior, atmospheres)
    if callable(prior):
        return lambda count, rng: _check_star_table(prior(count, rng))
    stars = _check_star_table(prior)
    return lambda count, rng: rng.choice(stars, count)


def _check_star_table(stars: StarTable) -> Array:
    """Validate `stars`, and return its rows of log10 Teff, log g, [M/H] and E(B-V)."""
    table = as_table(stars)
    if not set(_COLUMNS) <= set(table.colnames) or not len(table):
        raise ValueError(
            "prior must give at least one star with the columns teff, logg, mh and ebv, "
            f"got {len(table)} rows with the columns {table.colnames}"
        )
    ebv = as_real_array("ebv", table["ebv"])
    require_all("ebv", ebv, (ebv >= 0) & (ebv <= MAX_EBV), f"from 0 to {MAX_EBV}")
    return np.column_stack([get_label_array(table), ebv])
