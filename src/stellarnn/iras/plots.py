"""Plots of LRS spectra."""

import math
from collections.abc import Sequence
from functools import cache

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._utils.formatting import sanitize_text
from .._utils.validation import Array
from ..report.plots import BLUE, create_panels, use_plot_style
from .classes import CLASS_COUNT
from .instrument import BANDS, CHANNELS_UM, resample_to_channels
from .simulator import simulate

_SPECTRA_PER_CLASS = 100
_MAX_COLUMNS = 4
_MAX_TITLE_LINES = 2
_MAX_TITLE_LINE_LENGTH = 42


@cache
def compute_typical_spectra() -> Array:
    """Return the median noiseless simulated spectrum of each class, in shape (17, 93)."""
    labels = np.repeat(range(CLASS_COUNT), _SPECTRA_PER_CLASS)
    flux = resample_to_channels(simulate(len(labels), labels=labels, noise=False))
    return np.median(flux.reshape(CLASS_COUNT, _SPECTRA_PER_CLASS, -1), axis=1)


@use_plot_style
def plot_gallery(flux: Array, titles: Sequence[str], reference_flux: Array | None = None) -> Figure:
    """Plot each row of the (n, 93) `flux` in its own panel, over that of `reference_flux`."""
    column_count = min(len(flux), _MAX_COLUMNS)
    row_count = math.ceil(len(flux) / column_count)
    size_inches = (2.45 * column_count + 0.2, 1.8 * row_count + 0.4)
    figure, axes = create_panels(row_count, column_count, size_inches)
    for index, ax in enumerate(axes.flat[: len(flux)]):
        if reference_flux is not None:
            _plot_bands(ax, reference_flux[index], colour="0.75", line_width=2.5)
        _plot_bands(ax, flux[index], colour=BLUE, line_width=1)
        ax.set_title(_truncate_title(titles[index]), size=8)
        ax.set(xlim=(7, 23.5), xticks=(8, 12, 16, 20))
        bottom, _ = ax.get_ylim()
        ax.set_ylim(bottom=min(bottom, 0))
    for unused_ax in axes.flat[len(flux) :]:
        unused_ax.remove()
    figure.supxlabel("Wavelength (µm)", size=9)
    figure.supylabel("λF_λ over its mean", size=9)
    return figure


def _plot_bands(ax: Axes, flux: Array, colour: str, line_width: float) -> None:
    """Plot one spectrum as a separate line for each band, because the bands overlap."""
    for band in BANDS:
        ax.plot(CHANNELS_UM[band], flux[band], color=colour, linewidth=line_width)


def _truncate_title(title: str) -> str:
    lines = title.split("\n")[:_MAX_TITLE_LINES]
    return "\n".join(sanitize_text(line)[:_MAX_TITLE_LINE_LENGTH] for line in lines)
