"""Measure the manual's Gaia tables, on stars that neither trained nor calibrated the model."""

from pathlib import Path

import astropy.units as u
import numpy as np
from astropy.table import QTable
from doc_tables import TableRows, format_fraction
from rejection_flags import is_rejected

import stellarnn as snn
from stellarnn.gaia.basis import SAMPLE_COUNT
from stellarnn.gaia.field_noise import FieldNoise
from stellarnn.gaia.stars import (
    MAIN_TARGET_NAMES,
    MAX_COOL_TEFF,
    MAX_TEFF,
    MIN_HOT_TEFF,
    TARGET_NAMES,
    StarGroups,
    get_columns,
    group_stars,
    load_emission_nebulae,
    load_labelled_stars,
    load_standards,
    load_white_dwarfs,
    remove_magnitudes,
)

FAINT_G_MAGS = (16, 17.5)
GROSS_TEFF_ERROR = 0.12  # relative

CORRUPTED_STAR_COUNT = 500
MIN_UNDETECTED_ERROR = 3  # in stated errors
SHIFTS = (-2, -1, 1, 2)  # in samples of 2 nm
SPIKE_FACTORS = (1.3, 2, 5, 15, 60)
# Spikes are tried more densely at the ends, where they are hardest to detect.
SPIKE_SAMPLES = (*range(0, 40, 2), *range(41, 340, 9), 340, 341, 342)


def compute_tables(model: snn.Model, data_directory: Path) -> dict[str, TableRows]:
    """Return each table of the model card, by the name of its block."""
    test_stars = load_labelled_stars(data_directory).test
    cool_with_magnitudes = group_stars(test_stars).cool
    groups = group_stars(remove_magnitudes(test_stars))
    field_noise = FieldNoise(data_directory, is_test=True)
    return {
        "gaia_cool": score_cool_stars(model, cool_with_magnitudes, field_noise),
        "gaia_intervals": score_intervals(model, groups.cool),
        "gaia_others": score_other_stars(model, groups, data_directory),
        "gaia_flags": score_flags(model, field_noise.stars, data_directory),
        "gaia_defects": score_corrupted_spectra(model, groups.cool[:CORRUPTED_STAR_COUNT]),
    }


def measure_small_training_sets(data_directory: Path) -> TableRows:
    """Tabulate the flags of models that are trained on few cool stars."""
    known_stars, test_stars = load_labelled_stars(data_directory / "gaia")
    training_stars = group_stars(known_stars).cool
    test_groups = group_stars(test_stars)
    rows: TableRows = [
        ("Cool Gaia stars trained on", "Other cool ones flagged", "Hot ones with flags 0")
    ]
    for star_count in (2000, 500, 200, 60):
        model = snn.train(training_stars[:star_count])
        is_cool_flagged = is_rejected(model.predict(test_groups.cool)["flags"])
        is_hot_unflagged = model.predict(test_groups.hot)["flags"] == 0
        rows.append(
            (star_count, format_fraction(is_cool_flagged), format_fraction(is_hot_unflagged))
        )
    return rows


def stack_results(results: QTable, suffix: str = "") -> np.ndarray:
    """Return the column `<target><suffix>` of each target, in the shape (stars, targets)."""
    return np.column_stack([np.asarray(results[name + suffix]) for name in TARGET_NAMES])


def score_cool_stars(model: snn.Model, stars: snn.Spectra, field_noise: FieldNoise) -> TableRows:
    """Tabulate the accuracy for cool `stars`: with and without 2MASS, and made fainter."""
    without_2mass = remove_magnitudes(stars)
    samples = {"G < 15": without_2mass, "G < 15, with 2MASS": stars}
    for g_mag in FAINT_G_MAGS:
        samples[f"G = {g_mag:g}"] = field_noise.make_faint_copies(without_2mass, g_mag)
    header = [f"{len(stars):,} stars", "Teff", "log g", "[M/H]", "[α/M]", "A_K"]
    header += ["Within the error", "Unfamiliar", "Any flag", "No [M/H]"]
    rows = [[name, *score_cool_sample(model, sample)] for name, sample in samples.items()]
    return [header, *rows]


def score_cool_sample(model: snn.Model, stars: snn.Spectra) -> list[str]:
    """Return the cells of one row of `score_cool_stars`."""
    results = model.predict(stars)
    residuals = abs(stack_results(results) - get_columns(stars, TARGET_NAMES))
    teff_error, *other_errors = np.nanmean(residuals, axis=0)
    is_covered = residuals <= stack_results(results, "_error")
    coverage = is_covered.sum(axis=0) / np.isfinite(residuals).sum(axis=0)
    main_coverage = coverage[: len(MAIN_TARGET_NAMES)]
    return [
        f"{teff_error:.0f} K",
        *(f"{error:.3f}" for error in other_errors),
        f"{main_coverage.min():.0%} to {main_coverage.max():.0%}",
        format_fraction(is_rejected(results["flags"])),
        format_fraction(results["flags"] > 0),
        format_fraction(np.isnan(results["mh"])),
    ]


def score_intervals(model: snn.Model, stars: snn.Spectra) -> TableRows:
    """Tabulate the fraction of each target's labels inside the 95% and 99% intervals."""
    labels = get_columns(stars, TARGET_NAMES)
    rows = []
    for probability in (0.95, 0.99):
        results = model.predict(stars, interval=probability)
        lower = stack_results(results, "_low")
        upper = stack_results(results, "_high")
        is_covered = (lower <= labels) & (labels <= upper)
        is_comparable = np.isfinite(labels) & np.isfinite(stack_results(results))
        coverage = is_covered.sum(axis=0) / is_comparable.sum(axis=0)
        rows.append([f"{probability:.0%}", *(f"{fraction:.1%}" for fraction in coverage)])
    return [["Interval", *TARGET_NAMES], *rows]


def score_other_stars(model: snn.Model, groups: StarGroups, data_directory: Path) -> TableRows:
    """Tabulate the accuracy for hot stars, M dwarfs and flux standards."""
    standards = load_standards(data_directory)
    [standard_teff] = get_columns(standards, ["teff"]).T
    samples = {
        f"From {MIN_HOT_TEFF} K": groups.hot,
        "M dwarfs": groups.m_dwarfs,
        "CALSPEC's stars": standards[standard_teff < MAX_TEFF],
    }
    header = ["", "Stars", "Median error of Teff", "Of log g", "Within the error of Teff"]
    header += ["Flagged", f"{GROSS_TEFF_ERROR:.0%} off with flags 0"]
    header += [f"Hot, but below {MAX_COOL_TEFF} K with flags 0"]
    rows = [[name, *score_other_sample(model, sample)] for name, sample in samples.items()]
    return [header, *rows]


def score_other_sample(model: snn.Model, stars: snn.Spectra) -> list[str]:
    """Return the cells of one row of `score_other_stars`."""
    results = model.predict(stars)
    teff_labels, logg_labels = get_columns(stars, ["teff", "logg"]).T
    teff = results["teff"].value
    relative_teff_error = abs(teff / teff_labels - 1)
    is_unflagged = results["flags"] == 0
    is_hot_but_estimated_cool = (teff_labels >= MIN_HOT_TEFF) & (teff < MAX_COOL_TEFF)
    return [
        str(len(stars)),
        f"{np.median(relative_teff_error):.1%}",
        f"{np.nanmedian(abs(results['logg'] - logg_labels)):.2f}",
        format_fraction(abs(teff - teff_labels) <= results["teff_error"].value),
        format_fraction(~is_unflagged),
        format_fraction(is_unflagged & (relative_teff_error > GROSS_TEFF_ERROR)),
        format_fraction(is_unflagged & is_hot_but_estimated_cool),
    ]


def score_flags(model: snn.Model, field_stars: snn.Spectra, data_directory: Path) -> TableRows:
    """Tabulate how often field stars and real outliers are flagged."""
    standards = load_standards(data_directory)
    is_subdwarf = [str(name).startswith(("sdO", "sdB")) for name in standards.meta["spectral_type"]]
    samples = {
        "Unselected field stars": field_stars,
        "Objects with strong Hα": load_emission_nebulae(data_directory).test,
        "White dwarfs": load_white_dwarfs(data_directory).test,
        "Hot subdwarfs": standards[is_subdwarf],
    }
    rows = []
    for name, sample in samples.items():
        _, _, flags = model.predict_arrays(sample)
        rows.append(
            [
                name,
                str(len(sample)),
                format_fraction(is_rejected(flags)),
                format_fraction(flags > 0),
            ]
        )
    return [["", "Spectra", "Unfamiliar", "Any flag"], *rows]


def score_corrupted_spectra(model: snn.Model, stars: snn.Spectra) -> TableRows:
    """Tabulate the undetected errors from spikes and shifts, and the decoder's residual."""
    worst_spike = max(
        compute_undetected_error_rate(model, stars, multiply_sample(stars.flux, sample, factor))
        for sample in SPIKE_SAMPLES
        for factor in SPIKE_FACTORS
    )
    worst_shift = max(
        compute_undetected_error_rate(model, stars, np.roll(stars.flux, shift, axis=1))
        for shift in SHIFTS
    )
    residual = np.median(abs(model.expected(stars).flux.value / stars.flux.value - 1))
    return [
        ["Worst spike", "Shift of 2 or 4 nm", "Median residual"],
        [f"{worst_spike:.1%}", f"{worst_shift:.1%}", f"{residual:.1%}"],
    ]


def multiply_sample(flux: u.Quantity, sample: int, factor: float) -> u.Quantity:
    """Return `flux` with the column `sample` of every row multiplied by `factor`."""
    factors = np.ones(SAMPLE_COUNT, np.float32)
    factors[sample] = factor
    return flux * factors


def compute_undetected_error_rate(
    model: snn.Model, stars: snn.Spectra, corrupted_flux: u.Quantity
) -> float:
    """Return the fraction of `stars` whose estimates `corrupted_flux` moves far, without a flag."""
    estimates, errors, _ = model.predict_arrays(stars)
    corrupted = snn.Spectra(stars.wavelength, corrupted_flux, stars.error)
    corrupted_estimates, _, flags = model.predict_arrays(corrupted)
    is_moved = (abs(corrupted_estimates - estimates) > MIN_UNDETECTED_ERROR * errors).any(axis=1)
    return float(np.mean(is_moved & (flags == 0)))
