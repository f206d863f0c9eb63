"""The paper's figures."""

import math
from itertools import pairwise, product

import numpy as np
from matplotlib.axes import Axes
from matplotlib.collections import LineCollection
from matplotlib.figure import Figure

from ..._utils.validation import Array
from ...iras.classes import CLASS_COUNT, CLASSES
from ...iras.plots import plot_gallery
from ...report.plots import BLUE, COLOURS, create_panels, set_log_scale, use_plot_style
from .protocol import LAYERS, Sample, Trial

_ORANGE = COLOURS[1]
_PANEL_COLUMNS = 4
_BAR_WIDTH = 0.4


def plot_class_examples(sample: Sample) -> Figure:
    """Plot the first spectrum of each class in `sample` (Fig. 1)."""
    labels, first_rows = np.unique(sample.label, return_index=True)
    titles = [
        f"{sample.name[row]} ({label})\n{CLASSES[label].description}"
        for label, row in zip(labels, first_rows, strict=True)
    ]
    return plot_gallery(sample.flux[first_rows], titles)


@use_plot_style
def plot_learning_and_accuracy(trial: Trial) -> Figure:
    """Plot the learning curve of `trial`, and histograms of its test errors (Figs. 2 and 3)."""
    figure, [[curve_ax, unmerged_ax, merged_ax]] = create_panels(1, 3, (10, 3.2))
    iterations = np.arange(1, len(trial.rms_history) + 1)
    curve_ax.plot(iterations, trial.rms_history, color=BLUE)
    curve_ax.set(xlabel="Iteration", ylabel="RMS error of the outputs")
    set_log_scale(curve_ax.yaxis)
    _plot_label_errors(unmerged_ax, trial.compute_confusion_matrix(), CLASS_COUNT)
    _plot_label_errors(merged_ax, trial.compute_confusion_matrix(is_merged=True), CLASS_COUNT - 1)
    return figure


def _plot_label_errors(ax: Axes, confusion: Array, class_count: int) -> None:
    """Plot the histogram of predicted minus true label, from the diagonals of `confusion`."""
    offsets = np.arange(1 - CLASS_COUNT, CLASS_COUNT)
    ax.bar(offsets, [confusion.trace(offset) for offset in offsets], color=BLUE)
    ax.set(
        title=f"{class_count} classes: {confusion.trace()} of {confusion.sum()} right",
        xlabel="Network's class − true class",
        ylabel="Spectra",
    )


@use_plot_style
def plot_accuracy_by_class(confusion: Array, merged_confusion: Array) -> Figure:
    """Plot the row of both confusion matrices for each class with test spectra (Figs. 4 to 6)."""
    tested_labels = np.flatnonzero(confusion.sum(axis=1))
    row_count = math.ceil(len(tested_labels) / _PANEL_COLUMNS)
    figure, axes = create_panels(row_count, _PANEL_COLUMNS, (10, 1.6 * row_count + 0.7))
    for unused_ax in axes.flat[len(tested_labels) :]:
        unused_ax.remove()
    left_bars = np.arange(CLASS_COUNT) - _BAR_WIDTH / 2
    right_bars = np.arange(CLASS_COUNT) + _BAR_WIDTH / 2
    for ax, label in zip(axes.flat, tested_labels, strict=False):
        ax.bar(left_bars, confusion[label], _BAR_WIDTH, color=BLUE, label="17 classes")
        ax.bar(
            right_bars, merged_confusion[label], _BAR_WIDTH, color=_ORANGE, label="12 trained as 6"
        )
        ax.set(
            title=f"Class {label}: {confusion[label, label]} of {confusion[label].sum()}",
            xticks=range(0, CLASS_COUNT, 2),
        )
    figure.supxlabel("The network's class", size=9)
    handles, legend_labels = axes[0, 0].get_legend_handles_labels()
    figure.legend(handles, legend_labels, loc="outside upper center", ncols=2)
    return figure


@use_plot_style
def plot_network_diagram() -> Figure:
    """Plot the nodes and the connections of the network, with layer i at x = i (Fig. 7)."""
    figure, [[ax]] = create_panels(1, 1, (7, 4.5))
    # The input layer has the most nodes, so its column is taller and its markers are smaller.
    half_heights = (1, 0.75, 0.75, 0.75)
    marker_sizes = (5, 50, 50, 50)
    names = ("fluxes", "sigmoid nodes", "sigmoid nodes", "linear outputs")
    node_ys = [
        half_height * np.linspace(-1, 1, node_count)
        for half_height, node_count in zip(half_heights, LAYERS, strict=True)
    ]
    for x, (left_ys, right_ys) in enumerate(pairwise(node_ys)):
        lines = [((x, left_y), (x + 1, right_y)) for left_y, right_y in product(left_ys, right_ys)]
        ax.add_collection(LineCollection(lines, colors="0.5", linewidths=0.15))
    for x, node_count in enumerate(LAYERS):
        ax.scatter(np.full(node_count, x), node_ys[x], s=marker_sizes[x], color=BLUE, zorder=3)
        ax.text(x, -1.15, f"{node_count} {names[x]}", ha="center")
    ax.set(xlim=(-0.3, 3.4), ylim=(-1.2, 1.05))
    ax.axis("off")
    return figure
