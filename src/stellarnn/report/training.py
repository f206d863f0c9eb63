"""Report how a newly trained model performs on its held-out stars."""

from collections.abc import Mapping, Sequence
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from astropy.table import Column, Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from scipy.special import erf
from scipy.stats.contingency import crosstab

from .._utils.validation import Array, as_real_array
from ..model.labels import get_text_values
from .page import Page
from .plots import BLUE, create_panels, plot_confusion_matrix, use_plot_style

_PROBABILITY_BIN_EDGES = (0, 0.6, 0.8, 0.95, np.inf)
_MIN_CROWDED_POINTS = 300  # from this count on, markers are small and translucent


class _TargetResults(NamedTuple):
    """The labels and results for one target. Each array has shape (stars,), and is in `unit`."""

    labels: Array
    estimates: Array
    errors: Array
    unit: str

    @property
    def residuals(self) -> Array:
        return self.estimates - self.labels


def build_training_page(
    title: str,
    label_columns: Mapping[str, Column],
    results: Table,
    is_classifier: bool,
    notes: Sequence[str],
) -> Page:
    """Return a page that compares `results` with the labels of the same rows.

    `label_columns` maps each target's name to its labels. `notes` are the opening paragraphs.
    """
    page = Page(title)
    for note in notes:
        page.add_paragraph(note)
    if is_classifier:
        [label_column] = label_columns.values()
        _add_classification_scores(page, get_text_values(label_column), results)
    else:
        _add_regression_scores(page, label_columns, results)
    return page


def _add_classification_scores(page: Page, true_classes: Array, results: Table) -> None:
    """Add the accuracy in bins of the stated probability, and the confusion matrix."""
    predicted_classes = np.asarray(results["label"]).astype(str)
    probabilities = np.asarray(results["probability"])
    is_correct = predicted_classes == true_classes

    rows = []
    for low, high in pairwise(_PROBABILITY_BIN_EDGES):
        in_bin = (probabilities >= low) & (probabilities < high)
        if in_bin.any():
            rows.append((in_bin.sum(), probabilities[in_bin].mean(), is_correct[in_bin].mean()))
    page.add_table(
        f"{is_correct.mean():.1%} of {len(true_classes)} held-out stars get the right class. "
        "By probability:",
        ("Stars", "Mean stated probability", "Accuracy"),
        ("d", ".0%", ".0%"),
        rows,
    )

    classes = np.union1d(true_classes, predicted_classes)
    counts = crosstab(true_classes, predicted_classes, levels=(classes, classes)).count
    figure = plot_confusion_matrix({"": counts}, list(classes))
    page.add_figure(figure, "Predicted against true classes.")


def _add_regression_scores(page: Page, label_columns: Mapping[str, Column], results: Table) -> None:
    """Add a table of scores, diagnostic plots for each target and, if possible, Kiel diagrams."""
    targets = {
        name: _TargetResults(
            labels=as_real_array(name, label_column),
            estimates=as_real_array(name, results[name]),
            errors=as_real_array(name, results[f"{name}_error"]),
            unit=str(results[name].unit or ""),
        )
        for name, label_column in label_columns.items()
    }
    _add_score_table(page, targets)
    page.add_figure(
        _plot_diagnostics(targets),
        "Predicted against true values, the residuals, and the coverage: the fraction of labels "
        "within a multiple of the stated error, compared with that of a Gaussian.",
    )
    lower_case_targets = {name.lower(): target for name, target in targets.items()}
    if "teff" in lower_case_targets and "logg" in lower_case_targets:
        figure = _plot_kiel_diagrams(
            lower_case_targets["teff"], lower_case_targets["logg"], lower_case_targets.get("mh")
        )
        page.add_figure(figure, "The Kiel diagram of the labels and of the estimates.")


def _add_score_table(page: Page, targets: Mapping[str, _TargetResults]) -> None:
    rows = []
    for name, target in targets.items():
        is_scored = np.isfinite(target.residuals)
        if not is_scored.any():
            continue
        residuals = target.residuals[is_scored]
        mean_absolute_error = np.abs(residuals).mean()
        coverage = np.mean(np.abs(residuals) <= target.errors[is_scored])
        rows.append(
            (name, target.unit, len(residuals), mean_absolute_error, np.median(residuals), coverage)
        )
    page.add_table(
        "The held-out stars. With exact labels, 68% should lie within the stated errors.",
        ("Target", "Unit", "Stars", "Mean absolute error", "Median residual", "Within the error"),
        ("s", "s", "d", ".3g", ".2g", ".0%"),
        rows,
    )


def _get_marker_style(point_count: int) -> dict[str, Any]:
    if point_count < _MIN_CROWDED_POINTS:
        return {"s": 10, "alpha": 1, "linewidths": 0}
    return {"s": 4, "alpha": 0.5, "linewidths": 0}


@use_plot_style
def _plot_diagnostics(targets: Mapping[str, _TargetResults]) -> Figure:
    """Plot a row for each target, with its estimates, residuals and coverage."""
    figure, axes = create_panels(len(targets), 3, (9.5, 2.8 * len(targets)))
    for row_axes, (name, target) in zip(axes, targets.items(), strict=True):
        estimate_ax, residual_ax, coverage_ax = row_axes
        marker_style = _get_marker_style(len(target.labels))

        median = np.nanmedian(target.estimates)
        estimate_ax.scatter(target.labels, target.estimates, color=BLUE, **marker_style)
        estimate_ax.axline((median, median), slope=1, color="black", lw=0.7)
        estimate_ax.set(xlabel=f"True {name}", ylabel=f"Predicted {name}")

        residual_ax.scatter(target.labels, target.residuals, color=BLUE, **marker_style)
        residual_ax.axhline(0, color="black", lw=0.7)
        residual_ax.set(xlabel=f"True {name}", ylabel="Predicted − true")

        _plot_coverage(coverage_ax, target)
    return figure


def _plot_coverage(ax: Axes, target: _TargetResults) -> None:
    """Plot the fraction of labels that lie within 0 to 3 stated errors of their estimates."""
    multiples = np.linspace(0, 3, 61)
    with np.errstate(divide="ignore", invalid="ignore"):
        normalized_residuals = np.sort(np.abs(target.residuals) / target.errors)
    scored_count = max(int(np.isfinite(normalized_residuals).sum()), 1)
    coverage = np.searchsorted(normalized_residuals, multiples) / scored_count
    ax.plot(multiples, coverage, color=BLUE, label="Held-out stars")
    ax.plot(multiples, erf(multiples / np.sqrt(2)), "k:", label="Gaussian")
    ax.set(xlabel="Multiple of the stated error", ylabel="Fraction of labels", ylim=(0, 1))
    ax.legend()


@use_plot_style
def _plot_kiel_diagrams(
    teff: _TargetResults, logg: _TargetResults, mh: _TargetResults | None
) -> Figure:
    """Plot the Kiel diagrams of the labels and of the estimates, coloured by `mh` if given."""
    figure, [axes] = create_panels(1, 2, (9.5, 4), sharex=True, sharey=True)
    label_ax, estimate_ax = axes
    style = _get_marker_style(len(teff.labels))
    if mh is None:
        label_ax.scatter(teff.labels, logg.labels, **style)
        estimate_ax.scatter(teff.estimates, logg.estimates, **style)
    else:
        style["vmin"], style["vmax"] = np.nanpercentile(mh.estimates, [1, 99])
        label_ax.scatter(teff.labels, logg.labels, c=mh.labels, **style)
        points = estimate_ax.scatter(teff.estimates, logg.estimates, c=mh.estimates, **style)
        figure.colorbar(points, ax=axes, label="[M/H]")
    label_ax.set(title="Labels", xlabel="Teff", ylabel="log g", xinverted=True, yinverted=True)
    estimate_ax.set(title="Estimates", xlabel="Teff", ylabel="log g")
    return figure
