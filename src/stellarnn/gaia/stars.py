"""The real spectra that train and score "gaia-xp", and their split into known and test stars."""

from collections.abc import Sequence
from functools import cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
from astropy.table import Table
from scipy.ndimage import median_filter

from .._utils.validation import Array
from ..io.reader import read
from ..spectra.container import Spectra, concatenate_spectra
from .basis import WAVELENGTH_NM

# The columns of the labelled stars: APOGEE's labels, and the 2MASS magnitudes.
MAIN_TARGET_NAMES = ("teff", "logg", "mh")
EXTRA_TARGET_NAMES = ("alpha", "a_k")
TARGET_NAMES = (*MAIN_TARGET_NAMES, *EXTRA_TARGET_NAMES)
MAGNITUDE_NAMES = ("j_mag", "h_mag", "k_mag")

MAX_COOL_TEFF = 6850
MIN_HOT_TEFF = 7500
MAX_TEFF = 26_000  # hotter stars are outliers
MAX_M_DWARF_TEFF = 3900
MIN_M_DWARF_LOGG = 4
H_ALPHA_NM = 656.3

_MAX_VALID_A_K = 3
_SPLIT_SEED = 123
_MAIN_FILE_TEST_COUNT = 3000
_SUPPLEMENT_TEST_FRACTION = 0.15
_CONTINUUM_WIDTH_SAMPLES = 45
_H_ALPHA_WINDOW_NM = (648, 664)
_MIN_H_ALPHA_PEAK = 1.5  # over the continuum


class StarSplit(NamedTuple):
    """The stars that may train or calibrate the model, and those reserved for testing."""

    known: Spectra
    test: Spectra


class StarGroups(NamedTuple):
    """The cool stars with all main labels, the hot stars, and the M dwarfs of a sample."""

    cool: Spectra
    hot: Spectra
    m_dwarfs: Spectra


@cache
def load_labelled_stars(data_directory: Path) -> StarSplit:
    """Return the stars with APOGEE labels. The known ones are in random order.

    The labels' errors are dropped, so that the model's calibrated errors include them.
    """
    main_stars = read(data_directory / "xp-apogee.fits.gz")
    supplement = read(data_directory / "xp-apogee-more.fits.gz")
    stars = concatenate_spectra([main_stars, supplement])
    stars.meta.keep_columns(["source_id", "g_mag", *MAIN_TARGET_NAMES])
    extra_columns = Table.read(data_directory / "apogee-columns.fits.gz")
    for name in (*EXTRA_TARGET_NAMES, *MAGNITUDE_NAMES):
        stars.meta[name] = np.ma.filled(extra_columns[name], np.nan)
    stars.meta["a_k"][abs(stars.meta["a_k"]) > _MAX_VALID_A_K] = np.nan

    rng = np.random.default_rng(_SPLIT_SEED)
    main_indices = rng.permutation(len(main_stars))
    supplement_indices = len(main_stars) + rng.permutation(len(supplement))
    supplement_test_count = int(_SUPPLEMENT_TEST_FRACTION * len(supplement))
    test_indices = np.append(
        main_indices[-_MAIN_FILE_TEST_COUNT:], supplement_indices[:supplement_test_count]
    )
    known_indices = rng.permutation(np.setdiff1d(np.arange(len(stars)), test_indices))
    return StarSplit(known=stars[known_indices], test=stars[test_indices])


def load_standards(data_directory: Path) -> Spectra:
    """Return the XP spectra of the CALSPEC flux standards."""
    return read(data_directory / "xp-calspec.fits.gz")


def load_white_dwarfs(data_directory: Path) -> StarSplit:
    """Return the white dwarfs among the flux standards."""
    standards = load_standards(data_directory)
    return _split_by_thirds(standards[standards.meta["kind"] == "white dwarf"])


def load_emission_nebulae(data_directory: Path) -> StarSplit:
    """Return the planetary nebulae whose XP spectra show strong Hα emission."""
    known, test = _split_by_thirds(read(data_directory / "xp-nebulae.fits.gz"))
    return StarSplit(known=known[_has_strong_h_alpha(known)], test=test[_has_strong_h_alpha(test)])


def get_test_mask(row_count: int) -> Array:
    """Return a mask of every third row, which the small samples reserve for testing."""
    return np.arange(row_count) % 3 == 2


def get_columns(stars: Spectra, names: Sequence[str]) -> Array:
    """Return the columns `names` of `stars.meta` as floats, (stars, names), NaN where masked."""
    columns = [np.ma.filled(np.ma.asarray(stars.meta[name], float), np.nan) for name in names]
    return np.column_stack(columns)


def group_stars(stars: Spectra) -> StarGroups:
    """Select the groups of labelled `stars` on which the model is scored."""
    teff, logg, mh = get_columns(stars, MAIN_TARGET_NAMES).T
    return StarGroups(
        cool=stars[(teff < MAX_COOL_TEFF) & np.isfinite(mh)],
        hot=stars[teff >= MIN_HOT_TEFF],
        m_dwarfs=stars[(teff < MAX_M_DWARF_TEFF) & (logg > MIN_M_DWARF_LOGG)],
    )


def remove_magnitudes(stars: Spectra) -> Spectra:
    """Return a copy of labelled `stars` without the columns of the 2MASS magnitudes."""
    copy = stars[:]
    copy.meta.remove_columns(list(MAGNITUDE_NAMES))
    return copy


def estimate_continuum(flux: Array) -> Array:
    """Return a running median of each row of `flux`, which is wide enough to omit the lines."""
    return median_filter(flux, (1, _CONTINUUM_WIDTH_SAMPLES))


def _split_by_thirds(stars: Spectra) -> StarSplit:
    is_test = get_test_mask(len(stars))
    return StarSplit(known=stars[~is_test], test=stars[is_test])


def _has_strong_h_alpha(stars: Spectra) -> Array:
    flux = stars.flux.value
    min_nm, max_nm = _H_ALPHA_WINDOW_NM
    is_near_line = (min_nm < WAVELENGTH_NM) & (max_nm > WAVELENGTH_NM)
    normalized_flux = flux / abs(estimate_continuum(flux))
    return normalized_flux[:, is_near_line].max(axis=1) > _MIN_H_ALPHA_PEAK
