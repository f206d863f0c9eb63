"""Load the optical stellar libraries onto one wavelength grid, with their labels on one scale.

docs/models/optical.md lists the files of the library directory, with their sources.
"""

import re
from collections.abc import Container, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from scipy.ndimage import gaussian_filter1d

import stellarnn as snn

GRID_NM = 354.6 + 0.2 * np.arange(2955)  # in air
REFRACTIVE_INDEX_OF_AIR = 1.000277
INDO_US_SMOOTHING_SIGMA = 0.72  # in samples; brings Indo-US to the resolution of MILES
# Indo-US's ln Teff, log g and [M/H] minus those of MILES, for the stars that are in both.
INDO_US_LABEL_OFFSETS = (0.009, 0.06, 0.02)

SPECTRAL_LETTERS = "OBAFGKM"
LUMINOSITY_CLASSES = {"I": 1, "II": 2, "III": 3, "IV": 4, "V": 5, "VI": 5}

# The dwarfs of Pecaut and Mamajek 2013, ApJS 208, 9, by subtype from O0 = 0.
HOT_DWARF_SUBTYPES = (5, 7, 9, 10, 11, 12, 13)
HOT_DWARF_TEFFS = (41400, 37100, 33300, 31400, 26000, 20600, 17000)
COOL_DWARF_TEFF_AND_LOGG = {
    55: (4440, 4.6),
    57: (4100, 4.65),
    60: (3850, 4.68),
    61: (3660, 4.74),
    62: (3560, 4.79),
    63: (3430, 4.89),
    64: (3210, 4.96),
    65: (3060, 5.06),
    66: (2810, 5.17),
    67: (2680, 5.23),
    68: (2570, 5.25),
}
MIN_STARS_PER_STACK = 5


class LibraryStars(NamedTuple):
    """Labelled spectra on `GRID_NM`."""

    ln_flux: np.ndarray  # (stars, samples), NaN where missing
    labels: np.ndarray  # (stars, 3): ln Teff, log g and [M/H]
    types: np.ndarray  # (stars, 2), as from `parse_spectral_types`

    def take(self, rows: np.ndarray) -> LibraryStars:
        return LibraryStars(self.ln_flux[rows], self.labels[rows], self.types[rows])


def parse_spectral_types(texts: Sequence[str]) -> np.ndarray:
    """Return (stars, 2): the subtype from O0 = 0 and the luminosity class from I = 1, or NaN."""
    types = np.full((len(texts), 2), np.nan)
    for row, text in enumerate(texts):
        text = re.sub("^0", "O", str(text))  # some catalogues write the letter O as a zero
        match = re.match(rf"([{SPECTRAL_LETTERS}])(\d(?:\.\d)?)", text)
        if not match:
            continue
        letter, digits = match.groups()
        types[row, 0] = 10 * SPECTRAL_LETTERS.index(letter) + float(digits)
        primary_type, _, _ = text.partition("+")  # a companion's type follows the plus sign
        numerals = re.findall("VI|IV|V|I{1,3}", primary_type)
        if numerals:
            types[row, 1] = np.mean([LUMINOSITY_CLASSES[numeral] for numeral in numerals])
    return types


def get_labels(stars: snn.Spectra, column_suffix: str = "") -> np.ndarray:
    """Return the (stars, 3) ln Teff, log g and [M/H] in `stars.meta`, with NaN where masked."""
    teff, logg, mh = (
        np.ma.filled(stars.meta[name + column_suffix], np.nan) for name in ("teff", "logg", "mh")
    )
    return np.column_stack([np.log(np.array(teff, float)), logg, mh])


def get_types(stars: snn.Spectra) -> np.ndarray:
    """Return the published types of `stars`, as from `parse_spectral_types`."""
    return parse_spectral_types(stars.meta["spectral_type"])


def read_library(directory: Path, name: str) -> snn.Spectra:
    """Return the library `name`, without carbon stars, S stars and hot subdwarfs."""
    stars = snn.read(directory / f"{name}.fits.gz")
    ln_teff, logg, _ = get_labels(stars).T
    is_hot_subdwarf = (ln_teff > np.log(15000)) & (logg > 5)
    is_carbon_or_s_star = np.array(
        [bool(re.match(r"R|S\?|M\dS", str(text))) for text in stars.meta["spectral_type"]]
    )
    return stars[~(is_carbon_or_s_star | is_hot_subdwarf)]


def load_training_stars(
    directory: Path, excluded_names: Container[str] = (), with_indo_us: bool = True
) -> LibraryStars:
    """Return the stars of MILES and Indo-US, and the cool dwarfs of Kesseli et al.

    The labels are on the scale of those published for MILES. Stars in `excluded_names` are omitted.
    """
    miles = _exclude_stars(read_library(directory, "miles"), excluded_names)
    miles_labels = _combine_miles_labels(miles)
    libraries = [LibraryStars(_resample_ln_flux(miles), miles_labels, get_types(miles))]

    if with_indo_us:
        indo_us = _exclude_stars(read_library(directory, "indo-us"), excluded_names)
        indo_us_labels = get_labels(indo_us) - INDO_US_LABEL_OFFSETS
        # A star that is in both libraries gets one set of labels, in which MILES counts twice.
        _, miles_rows, indo_us_rows = np.intersect1d(
            miles.meta["name"], indo_us.meta["name"], return_indices=True
        )
        mean_labels = (2 * miles_labels[miles_rows] + indo_us_labels[indo_us_rows]) / 3
        miles_labels[miles_rows] = mean_labels
        indo_us_labels[indo_us_rows] = mean_labels
        ln_flux = _resample_ln_flux(indo_us, smoothing_sigma=INDO_US_SMOOTHING_SIGMA)
        libraries.append(LibraryStars(ln_flux, indo_us_labels, get_types(indo_us)))

    for stars in libraries:
        _adjust_hot_star_labels(stars)
    libraries.append(_load_cool_dwarfs(directory))
    return LibraryStars(
        ln_flux=np.vstack([stars.ln_flux for stars in libraries]),
        labels=np.vstack([stars.labels for stars in libraries]),
        types=np.vstack([stars.types for stars in libraries]),
    )


def _exclude_stars(stars: snn.Spectra, excluded_names: Container[str]) -> snn.Spectra:
    return stars[[name not in excluded_names for name in stars.meta["name"]]]


def _combine_miles_labels(miles: snn.Spectra) -> np.ndarray:
    """Return 3/4 of the published labels plus 1/4 of the fitted ones, or whichever exist."""
    published_labels = get_labels(miles)
    fitted_labels = get_labels(miles, "_fit")
    labels = np.where(np.isfinite(fitted_labels), fitted_labels, published_labels)
    labels += 0.75 * np.nan_to_num(published_labels - labels)
    labels[:, 2] = np.nan_to_num(labels[:, 2])  # an unknown [M/H] becomes solar
    return labels


def _adjust_hot_star_labels(stars: LibraryStars) -> None:
    """Move the Teff and log g of stars up to B3 halfway to those of their types, in place.

    For these stars, the type constrains both labels as well as a fit does.
    """
    subtype, luminosity_class = stars.types.T
    dwarf_ln_teff = np.log(np.interp(subtype, HOT_DWARF_SUBTYPES, HOT_DWARF_TEFFS, right=np.nan))
    # Supergiants are cooler than dwarfs of the same subtype, and have a lower log g.
    supergiant_ln_teff_drop = np.interp(subtype, (7, 11), (0.07, 0.18))
    supergiant_logg_drop = np.interp(subtype, (5, 9.5, 13), (0.5, 0.9, 1.5))
    teff_drop_fraction = np.nan_to_num((4 - luminosity_class) / 3).clip(0)
    logg_drop_fraction = np.interp(luminosity_class, range(1, 6), (1, 0.7, 0.4, 0.15, 0))
    ln_teff = dwarf_ln_teff - supergiant_ln_teff_drop * teff_drop_fraction
    logg = 4 - supergiant_logg_drop * logg_drop_fraction

    difference = np.column_stack([ln_teff, logg]) - stars.labels[:, :2]
    is_consistent = abs(difference[:, 0]) < 0.4  # False for cooler stars, whose difference is NaN
    stars.labels[is_consistent, :2] += np.nan_to_num(difference[is_consistent]) / 2


def _load_cool_dwarfs(directory: Path) -> LibraryStars:
    """Return the stacked spectra of Kesseli et al. from K5 to M8, labelled by their types."""
    stacks = snn.read(directory / "kesseli.fits.gz")
    is_cool = np.isin(get_types(stacks)[:, 0], list(COOL_DWARF_TEFF_AND_LOGG))
    has_enough_stars = stacks.meta["stars"] >= MIN_STARS_PER_STACK
    stacks = stacks[is_cool & has_enough_stars & (abs(stacks.meta["mh"]) <= 0.5)]
    types = get_types(stacks)
    teff, logg = np.transpose([COOL_DWARF_TEFF_AND_LOGG[subtype] for subtype in types[:, 0]])
    mh = 0.7 * stacks.meta["mh"]  # the stars differ less than the centres of their [M/H] bins
    ln_flux = _resample_ln_flux(stacks, wavelength_factor=1 / REFRACTIVE_INDEX_OF_AIR)
    return LibraryStars(ln_flux, np.column_stack([np.log(teff), logg, mh]), types)


def _resample_ln_flux(
    stars: snn.Spectra, wavelength_factor: float = 1, smoothing_sigma: float = 0
) -> np.ndarray:
    """Return ln flux on `GRID_NM`, with NaN where it is masked, not positive or out of range.

    `wavelength_factor` converts the wavelengths to air, and `smoothing_sigma` is in samples.
    """
    flux = np.where(stars.mask | (stars.flux.value <= 0), np.nan, stars.flux.value)
    if smoothing_sigma:
        flux = gaussian_filter1d(flux, smoothing_sigma, radius=2)
    air_nm = stars.grid.nm * wavelength_factor
    return np.log([np.interp(GRID_NM, air_nm, row, left=np.nan, right=np.nan) for row in flux])
