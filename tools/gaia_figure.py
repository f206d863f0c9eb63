"""The figure of docs/models/gaia.md."""

from pathlib import Path

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure

import stellarnn as snn
from stellarnn.gaia.stars import get_columns, load_labelled_stars, remove_magnitudes
from stellarnn.report import plots

TARGET_TITLES = {"teff": "Teff (K)", "logg": "log g", "mh": "[M/H]"}
DOT_STYLE = {"alpha": 0.4, "linewidths": 0}


@plots.use_plot_style
def plot_test_stars(model: snn.Model, data_directory: Path) -> Figure:
    """Plot the estimates of the test stars against their labels, and the field's Kiel diagram."""
    figure, axes = plots.create_panels(2, 2, (8, 7))
    *target_axes, field_axes = axes.flat
    stars = remove_magnitudes(load_labelled_stars(data_directory).test)
    results = model.predict(stars)
    for panel, (name, title) in zip(target_axes, TARGET_TITLES.items(), strict=True):
        [labels] = get_columns(stars, [name]).T
        plot_against_labels(panel, np.asarray(results[name]), labels, title)
    plots.set_log_scale(target_axes[0].xaxis)
    plots.set_log_scale(target_axes[0].yaxis)

    field_stars = snn.Spectra.from_gaia(Table.read(data_directory / "xp-field.fits.gz"))
    plot_kiel_diagram(field_axes, model.predict(field_stars))
    return figure


def plot_against_labels(axes: Axes, estimates: np.ndarray, labels: np.ndarray, title: str) -> None:
    axes.scatter(labels, estimates, s=3, color=plots.COLOURS[4], **DOT_STYLE)
    label_range = [np.nanmin(labels), np.nanmax(labels)]
    axes.plot(label_range, label_range, color="black", lw=0.6)
    axes.set(title=f"{title} of real stars that it never saw", xlabel="APOGEE", ylabel="stellarnn")


def plot_kiel_diagram(axes: Axes, results: Table) -> None:
    """Plot log g against Teff for the unflagged rows of `results`."""
    unflagged = results[results["flags"] == 0]
    teff = unflagged["teff"].value
    axes.scatter(teff, unflagged["logg"], s=8, color=plots.COLOURS[0], **DOT_STYLE)
    axes.set(title="Unselected field stars", xlabel="Teff (K)", ylabel="log g")
    axes.set(xlim=(8000, 3000), ylim=(5.3, 0))
