"""Build the HTML page that compares the reproduced results with the published ones."""

import numpy as np
from astropy.table import Table

from ...diva.features import PARAMETER_FORMATS, PARAMETER_LABELS
from ...diva.plots import plot_frames
from ...diva.simulate.frames import expose
from ...report.page import Page
from ...spectra.atmospheres import get_label_array
from ...spectra.container import Spectra
from . import figures, published
from .claims import TOLERANCE_FACTOR
from .study import Study
from .verdicts import DOES_NOT_HOLD, HOLDS, SENSITIVITY_TESTS

# The title and the format specification of a table column. The format "s" marks a text column.
type _Column = tuple[str, str]

_PARAMETER_COLUMNS = list(zip(PARAMETER_LABELS, PARAMETER_FORMATS.values(), strict=True))
_RATIO_COLUMNS = [(label, ".2f") for label in (*PARAMETER_LABELS, "All")]


def build_report(study: Study, results: dict[str, Table]) -> Page:
    """Return the report of `study`. `results` is from `reproduction.reproduce`."""
    page = Page("Willemsen et al. 2003, reproduced")
    _add_introduction(page, study)

    page.add_heading("Claims")
    _add_claims(page, results["claims"])
    _add_sensitivity_tests(page, results["claims"])

    page.add_heading("The instrument")
    _add_instrument_figures(page)
    _add_example_stars(page, study)
    _add_snr_table(page, results["table1"])
    _add_magnitude_gain(page, results["frames"])

    page.add_heading("The protocol")
    _add_training_sizes(page, results["table2"])
    _add_untrained_errors(page, results["table3"])
    _add_error_figures(page, results["errors"], results["frames"])

    page.add_heading("Side experiments")
    _add_variants(page, results["variants"])

    page.add_heading("The broad classifier")
    _add_range_classifiers(page, results["classifier"])

    page.add_heading("Beyond the paper")
    _add_shipped_model_comparison(page, results["gain"])
    return page


def _add_introduction(page: Page, study: Study) -> None:
    page.add_paragraph(
        f"All results are from simulated spectra of {len(study.library):,} model atmospheres. A "
        f"random half (seed {study.seed}) is the training set, and the other half is the test set. "
        "As in the paper, models with [M/H] between −2.5 and −0.3 are excluded, and [M/H] is "
        "scored only for Teff < 8000 K and [M/H] ≥ −0.3. Errors are mean absolute errors."
    )
    if study.quick:
        page.add_paragraph(
            f"This is a quick run, with {study.iteration_count} iterations and, if the library is "
            "large, a quarter of the models. Its errors are larger than those of the full run."
        )


def _add_claims(page: Page, claims: Table) -> None:
    holding_count = np.sum(claims["verdict"] == HOLDS)
    page.add_paragraph(
        f"{holding_count} of {len(claims)} claims hold. Magnitudes are at the end of the mission "
        "(100 frames). Where the paper states no conditions, a claim is checked with the UV bands "
        "and without extinction, and at V = 14 if it compares two values. A bound must hold in "
        f"every Teff range, and “about” means within a factor of {TOLERANCE_FACTOR:.2f}. No "
        "setting was tuned to any claim."
    )
    _add_table(
        page,
        "The claims of the abstract and of section 7.",
        [(title, "s") for title in ("Source", "Claim", "Measured", "Verdict")],
        claims["source", "claim", "ours", "verdict"],
    )


def _add_sensitivity_tests(page: Page, claims: Table) -> None:
    page.add_paragraph(
        "The paper's simulator was not published, and its BaSeL library differs from the built-in "
        "one, so some claims fail. Each column below repeats a failed check with one change. If "
        "the claim then holds, that change identifies a sufficient cause: the distribution of the "
        "models in [M/H], the noise of the UV telescope (which the paper does not give), photon "
        "noise, or the size of the network. If no change affects the value, the likely cause is "
        "the model atmospheres or the interpretation of the claim."
    )
    titles = ("Claim", "Only [M/H] ≥ −0.3", "Noiseless UV", "1 mag brighter", "14 nodes")
    failed_claims = claims[claims["verdict"] == DOES_NOT_HOLD]
    _add_table(
        page,
        "The claims that do not hold, after one change each.",
        [(title, "s") for title in titles],
        failed_claims["claim", *SENSITIVITY_TESTS],
    )


def _add_instrument_figures(page: Page) -> None:
    page.add_figure(
        figures.plot_dispersion(),
        "Fig. 1. The dispersion relation of each order. The zeroth order is at pixel 122.",
    )
    page.add_figure(
        figures.plot_efficiencies(),
        "Fig. 2. The grating's efficiency in each order, and the detector's quantum efficiency.",
    )


def _add_example_stars(page: Page, study: Study) -> None:
    """Add Figs. 3 to 5, which show the spectra, DISPIs and frames of single models."""
    for figure_number, teff, lines_nm in (
        (3, 4500, {"TiO, MgH": 517.0}),
        (4, 9500, {"Hα": 656.3, "Hβ": 486.1, "Hγ": 434.0}),
    ):
        star = study.find_nearest_model(teff, logg=4)
        page.add_figure(
            figures.plot_spectrum_and_dispi(star, lines_nm),
            f"Fig. {figure_number}. A model with {_format_labels(star)}, in steps of 4 nm, and its "
            "noiseless DISPI. The shaded window is the input of the networks.",
        )

    star = study.find_nearest_model(teff=3500, logg=4.5)
    images = expose(star, v_mag=10, seed=study.seed, zeroth_order=True)
    page.add_figure(
        plot_frames(images, names=[""]),
        f"Fig. 5. One noisy frame at V = 10 ({_format_labels(star)}). The point source at the top "
        "is the zeroth order, which all other results omit. The stripes are diffraction fringes.",
    )


def _add_snr_table(page: Page, snr_table: Table) -> None:
    rows = []
    for teff in published.SIGNAL_TO_NOISE:
        teff_rows = snr_table[snr_table["teff"] == teff]
        cells = [_format_snr(row["snr"], row["paper"]) for row in teff_rows]
        rows.append((teff, *cells))
    magnitude_columns = [(f"V = {v_mag}", "") for v_mag in published.SINGLE_FRAME_V_MAGS]
    _add_table(
        page,
        "Table 1. The mean S/N of pixels 55 to 64 in one frame, with the published value in "
        "brackets. The area and the quantum efficiency were fitted to this table from 5000 K up.",
        [("Teff", "d"), *magnitude_columns],
        rows,
    )


def _add_magnitude_gain(page: Page, magnitudes: Table) -> None:
    mission_v_mag = published.EXAMPLE_MISSION_V_MAG
    single_v_mag = np.interp(mission_v_mag, magnitudes["mission"], magnitudes["single"])
    page.add_figure(
        figures.plot_magnitude_gain(magnitudes),
        "Fig. 6. 100 frames have the S/N of one frame of a star that is ΔV brighter. At "
        f"V = {mission_v_mag} that star has V = {single_v_mag:.1f}; the published value is "
        f"{published.EXAMPLE_SINGLE_FRAME_V_MAG}.",
    )


def _add_training_sizes(page: Page, sizes: Table) -> None:
    titles = ("From (K)", "To (K)", "No extinction", "Paper", "With extinction", "Paper")
    _add_table(
        page,
        "Table 2. The Teff ranges, and the number of DISPIs in each training set.",
        [("Range", "s"), *((title, "d") for title in titles)],
        sizes,
    )


def _add_untrained_errors(page: Page, errors: Table) -> None:
    columns = [("Range", "s")]
    for label, format_spec in _PARAMETER_COLUMNS:
        columns += [(label, format_spec), ("Paper", format_spec)]
    _add_table(
        page,
        "Table 3. The errors of an untrained network, which predicts the mean of its training set.",
        columns,
        errors,
    )


def _add_error_figures(page: Page, errors: Table, magnitudes: Table) -> None:
    for figure_number, extinction in ((7, False), (8, True)):
        condition = "with extinction" if extinction else "without extinction"
        page.add_figure(
            figures.plot_errors_by_magnitude(errors, magnitudes, extinction),
            f"Fig. {figure_number}. The errors {condition}. The networks were trained and tested "
            "on single frames (upper axis). The lower axis is derived from Fig. 6.",
        )


def _add_variants(page: Page, variants: Table) -> None:
    _add_table(
        page,
        "Each variant's error divided by the protocol's, as a geometric mean over the Teff ranges: "
        "below 1 is better. End of mission, with UV and extinction. Separate orders have "
        "independent background noise.",
        [("Variant", "s"), ("V", "g"), *_RATIO_COLUMNS, ("Published finding", "s")],
        variants,
    )


def _add_range_classifiers(page: Page, classifiers: Table) -> None:
    page.add_paragraph(
        "The protocol is given each star's true Teff range, which is unknown in a real survey. "
        "Here the range is predicted by a committee of the same size, or by the noiseless training "
        "model with the minimum χ²."
    )
    accuracy_columns = [("Correct", ".1%"), ("Non-adjacent", ".1%")]
    _add_table(
        page,
        "The fraction of stars in the correct range and in a non-adjacent range, then the errors "
        "with the predicted range divided by those with the true one. End of mission, with UV and "
        "extinction.",
        [("Classifier", "s"), ("V", "g"), *accuracy_columns, *_RATIO_COLUMNS],
        classifiers,
    )


def _add_shipped_model_comparison(page: Page, comparison: Table) -> None:
    page.add_paragraph(
        'This compares diva.estimate, with prior="grid", with the protocol, on new stars between '
        "the nodes of the built-in library, with E(B-V) from 0 to 1. Both are trained on that "
        "whole library, whichever was used above. The protocol sums 13 rows and is given each "
        "star's Teff range. The model fits the profile and is not given the range, so at V = 14 "
        "its errors are larger where a reddened hot star resembles a cooler one."
    )
    columns = [("Range", "s"), ("V", "g")]
    for label, format_spec in _PARAMETER_COLUMNS:
        columns += [(f"{label}, protocol", format_spec), (label, format_spec)]
    columns += [("Gain", ".2f"), ("Coverage", ".0%")]
    _add_table(
        page,
        "Errors at the end of the mission. The gain is the geometric mean of the protocol's error "
        "divided by the model's. The coverage is the fraction of the true values that lie within "
        "the model's error bars.",
        columns,
        comparison,
    )


def _add_table(
    page: Page, caption: str, columns: list[_Column], rows: Table | list[tuple[object, ...]]
) -> None:
    titles = [title for title, _ in columns]
    formats = [format_spec for _, format_spec in columns]
    page.add_table(caption, titles, formats, rows)


def _format_labels(star: Spectra) -> str:
    [[log_teff, logg, mh]] = get_label_array(star.meta)
    return f"Teff = {10**log_teff:.0f} K, log g = {logg:g}, [M/H] = {mh:g}"


def _format_snr(snr: float, published_snr: int) -> str:
    simulated = "-" if np.isnan(snr) else f"{snr:.0f}"
    return f"{simulated} ({published_snr})"
