"""Measure the accuracy tables of the optical model card on real stars.

The scored stars must not be in the training set, so the emulator is refitted without them.
"""

import zlib
from pathlib import Path

import numpy as np
from astropy.table import QTable
from doc_tables import TableRows
from optical_baseline import TemplateMatcher
from optical_observing import CASES, ObservingCase, interpolate_finite, observe_stars
from optical_stars import (
    LibraryStars,
    get_labels,
    get_types,
    load_training_stars,
    parse_spectral_types,
    read_library,
)
from optical_weights import fit_spectrum_model, use_weights

import stellarnn as snn
from stellarnn import optical

TARGETS = ("teff", "logg", "mh")
MIN_FGK_TEFF, MAX_FGK_TEFF = 4000, 7500
TYPE_RANGES_NM = ((360, 940), (400, 700))
GUNN_STRYKER_CASE = ObservingCase(400, 700, resolving_power=200, snr=0)  # the S/N is not used


def measure_accuracy(data_directory: Path) -> TableRows:
    """Return the table of errors on test stars from Indo-US and from MILES.

    The shipped weights were fitted to those stars, so each test set gets new weights that were
    fitted without it. This takes minutes.
    """
    directory = data_directory / "optical"
    miles = read_library(directory, "miles")
    indo_us_test = _select_indo_us_test_stars(read_library(directory, "indo-us"), miles)
    miles_test = miles[_hash_names(miles) % 3 == 0]
    without_indo_us = load_training_stars(directory, with_indo_us=False)
    without_miles_test = load_training_stars(directory, excluded_names=set(miles_test.meta["name"]))
    column_names = (
        "Stars",
        "Seen as",
        "Method",
        f"{MIN_FGK_TEFF} to {MAX_FGK_TEFF} K: Teff, log g, [M/H]",
        "Other Teff",
        "Within the errors",
        "Unfamiliar",
        "R found",
    )
    return [
        column_names,
        *_score_test_set("Indo-US", without_indo_us, indo_us_test),
        *_score_test_set("MILES", without_miles_test, miles_test),
    ]


def _hash_names(stars: snn.Spectra) -> np.ndarray:
    """Return an integer for each star, for a split that does not depend on the order of rows."""
    return np.array([zlib.crc32(str(name).encode()) for name in stars.meta["name"]])


def _select_indo_us_test_stars(indo_us: snn.Spectra, miles: snn.Spectra) -> snn.Spectra:
    """Return half of the stars that are not in MILES and have no gap in the observed ranges."""
    is_in_miles = np.isin(indo_us.meta["name"], miles.meta["name"])
    is_observed = (indo_us.grid.nm > 390) & (indo_us.grid.nm < 700)
    has_gap = indo_us.mask[:, is_observed].any(axis=1)
    return indo_us[(_hash_names(indo_us) % 2 == 1) & ~is_in_miles & ~has_gap]


def _score_test_set(name: str, training_stars: LibraryStars, test_stars: snn.Spectra) -> TableRows:
    """Return a row for stellarnn and a row for the baseline, for each of `CASES`.

    Only the baseline is given the true resolution and spectra at rest.
    """
    title = f"{len(test_stars)} of {name}"
    true_labels = get_labels(test_stars)
    rows: TableRows = []
    with use_weights(fit_spectrum_model(training_stars)):
        for case in CASES:
            results = optical.estimate(observe_stars(test_stars, case))
            rows.append((title, str(case), "stellarnn", *_format_scores(results, true_labels)))

            matcher = TemplateMatcher(training_stars, case, training_stars.labels)
            rest_flux = observe_stars(test_stars, case, max_velocity_km_s=0).flux.value
            errors = _format_errors(matcher.predict(rest_flux[:, matcher.is_used]), true_labels)
            rows.append(("", "", "Templates", *errors, "", "", ""))
    return rows


def _format_scores(results: QTable, true_labels: np.ndarray) -> list[str]:
    """Return the cells for the errors, their coverage, the flags and the estimated resolution."""
    labels = np.column_stack([np.asarray(results[name]) for name in TARGETS])
    labels[:, 0] = np.log(labels[:, 0])
    stated_errors = np.column_stack([np.asarray(results[f"{name}_error"]) for name in TARGETS])
    errors = _compute_absolute_errors(labels, true_labels)
    coverage = np.sum(errors <= stated_errors, axis=0) / np.isfinite(errors).sum(axis=0)
    return [
        *_format_errors(labels, true_labels),
        ", ".join(f"{fraction:.0%}" for fraction in coverage),
        _format_unfamiliar_fraction(results),
        f"{np.median(results['resolution']):.0f}",
    ]


def _compute_absolute_errors(labels: np.ndarray, true_labels: np.ndarray) -> np.ndarray:
    """Return the errors of Teff in K, log g and [M/H]. Both arguments hold ln Teff."""
    errors = abs(labels - true_labels)
    errors[:, 0] = abs(np.exp(labels[:, 0]) - np.exp(true_labels[:, 0]))
    return errors


def _format_errors(labels: np.ndarray, true_labels: np.ndarray) -> list[str]:
    """Return the cells for the FGK stars' mean errors, and the others' median error of Teff."""
    true_teff = np.exp(true_labels[:, 0])
    is_fgk = (true_teff >= MIN_FGK_TEFF) & (true_teff <= MAX_FGK_TEFF)
    errors = _compute_absolute_errors(labels, true_labels)
    teff_error, logg_error, mh_error = np.nanmean(errors[is_fgk], axis=0)
    relative_teff_errors = errors[~is_fgk, 0] / true_teff[~is_fgk]
    return [
        f"{teff_error:.0f} K, {logg_error:.2f}, {mh_error:.3f}",
        f"{np.nanmedian(relative_teff_errors):.1%}",
    ]


def _format_unfamiliar_fraction(results: QTable) -> str:
    return f"{np.mean((results['flags'] & snn.Flag.UNFAMILIAR) > 0):.1%}"


def measure_types(data_directory: Path) -> TableRows:
    """Return the table of errors in the types of Gunn and Stryker's atlas, with shipped weights."""
    directory = data_directory / "optical"
    stars = snn.read(directory / "gunn-stryker.fits.gz")
    stars = stars[np.isfinite(get_types(stars)[:, 0])]
    true_types = get_types(stars)

    rows: TableRows = [
        (f"{len(stars)} stars", "Miss in subtypes", "Within one class", "Unfamiliar")
    ]
    for start, stop in TYPE_RANGES_NM:
        is_inside = (stars.grid.nm > start) & (stars.grid.nm < stop)
        results = optical.estimate(
            snn.Spectra(stars.wavelength[is_inside], stars.flux[:, is_inside])
        )
        errors = _format_type_errors(parse_spectral_types(results["spectral_type"]), true_types)
        rows.append(
            (f"stellarnn, {start}-{stop} nm", *errors, _format_unfamiliar_fraction(results))
        )

    templates = load_training_stars(directory)
    templates = templates.take(np.isfinite(templates.types).all(axis=1))
    matcher = TemplateMatcher(templates, GUNN_STRYKER_CASE, templates.types)
    flux = interpolate_finite(matcher.nm[matcher.is_used], stars.grid.nm, stars.flux.value)
    errors = _format_type_errors(matcher.predict(flux), true_types)
    rows.append(("Templates, 400-700 nm", *errors, ""))
    return rows


def _format_type_errors(types: np.ndarray, true_types: np.ndarray) -> list[str]:
    """Return the cells for the mean error in subtypes, and the fraction within one class."""
    subtype_errors, class_errors = abs(types - true_types).T
    fraction_within_one = np.sum(class_errors <= 1) / np.isfinite(class_errors).sum()
    return [f"{np.nanmean(subtype_errors):.2f}", f"{fraction_within_one:.0%}"]
