"""Create and save figures in one style. pyplot is avoided, so the user's figures are unaffected."""

from collections.abc import Callable, Mapping, Sequence
from functools import wraps
from pathlib import Path
from typing import IO, Any

import matplotlib as mpl
import numpy as np
from matplotlib import ticker
from matplotlib.axes import Axes
from matplotlib.axis import XAxis, YAxis
from matplotlib.figure import Figure

from .._utils.formatting import sanitize_text
from .._utils.output_files import PathLike, atomic_write
from .._utils.validation import Array

# Okabe and Ito's palette, which colour-blind readers can distinguish.
COLOURS = ("#d55e00", "#e69f00", "#009e73", "#56b4e9", "#0072b2", "#cc79a7", "#000000")
VERMILION = COLOURS[0]
BLUE = COLOURS[4]
MARKERS = "osD^vPX"

_PLOT_SUFFIXES = (".png", ".pdf", ".svg")
_MAX_LABELLED_CLASSES = 40
_MAX_LABEL_LENGTH = 20
_DARK_CELL_FRACTION = 0.6  # above this, black text on the cell is hard to read

_STYLE: dict[Any, Any] = {
    "axes.prop_cycle": f"cycler(color={[colour.removeprefix('#') for colour in COLOURS]})",
    "axes.spines.top": False,
    "axes.spines.right": False,
    "axes.titlesize": 10,
    "font.size": 9,
    "legend.frameon": False,
    "lines.markersize": 4,
    "savefig.dpi": 130,
    "text.parse_math": False,  # a star's name may contain $
    "text.usetex": False,
}


def use_plot_style[**P, R](plot_function: Callable[P, R]) -> Callable[P, R]:
    """Decorate `plot_function`, so that it runs with this package's Matplotlib settings."""

    @wraps(plot_function)
    def call_with_style(*args: P.args, **kwargs: P.kwargs) -> R:
        with mpl.rc_context(_STYLE):
            return plot_function(*args, **kwargs)

    return call_with_style


def create_panels(
    row_count: int, column_count: int, size: tuple[float, float], **subplot_options: Any
) -> tuple[Figure, Array]:
    """Return a figure of `size` (width, height) inches, and its (row_count, column_count) axes."""
    figure = Figure(figsize=size, layout="constrained")
    return figure, figure.subplots(row_count, column_count, squeeze=False, **subplot_options)


def set_log_scale(axis: XAxis | YAxis) -> None:
    """Make `axis` logarithmic, with plain numbers as tick labels."""
    if isinstance(axis, XAxis):
        axis.axes.set_xscale("log")
    else:
        axis.axes.set_yscale("log")

    # The wider the range, the fewer ticks fit into each decade.
    low, high = sorted(axis.get_view_interval())
    ticks_per_decade: Sequence[int]
    if high > 300 * low:
        ticks_per_decade = (1,)
    elif high > 4 * low:
        ticks_per_decade = (1, 2, 5)
    else:
        ticks_per_decade = range(1, 10)
    axis.set_major_locator(ticker.LogLocator(subs=ticks_per_decade))
    axis.set_major_formatter("{x:g}")
    axis.set_minor_formatter(ticker.NullFormatter())


@use_plot_style
def render_figure(figure: Figure, file: Path | IO[bytes], suffix: str = ".png") -> None:
    """Write `figure` to `file`, in the image format of `suffix`."""
    figure.savefig(file, format=suffix.removeprefix("."))


def check_plot_name(path: PathLike) -> str:
    """Return the lower-case suffix of `path`, or raise ValueError if it is not an image format."""
    suffix = Path(path).suffix.lower()
    if suffix not in _PLOT_SUFFIXES:
        raise ValueError(
            f"{path}: the file name of a plot must end in one of {', '.join(_PLOT_SUFFIXES)}"
        )
    return suffix


def save_figure(figure: Figure, path: PathLike, overwrite: bool = False) -> None:
    """Write `figure` to `path` atomically. An existing file requires `overwrite`."""
    suffix = check_plot_name(path)
    with atomic_write(path, overwrite) as temporary_path:
        render_figure(figure, temporary_path, suffix)


@use_plot_style
def plot_confusion_matrix(matrices: Mapping[str, Array], labels: Sequence[str]) -> Figure:
    """Plot confusion matrices side by side.

    `matrices` maps each title to counts of shape (true classes, predicted classes), both in the
    order of `labels`. A cell is shaded by its fraction of the true class.
    """
    panel_inches = min(2 + 0.18 * len(labels), 9)
    figure_size = (panel_inches * len(matrices), panel_inches + 0.3)
    figure, [axes] = create_panels(1, len(matrices), figure_size)
    for ax, (title, counts) in zip(axes, matrices.items(), strict=True):
        fractions = counts / np.maximum(counts.sum(axis=1, keepdims=True), 1)
        ax.imshow(fractions, cmap="Blues", vmin=0, vmax=1)
        ax.set(title=title, xlabel="Predicted class", ylabel="True class")
        if len(labels) <= _MAX_LABELLED_CLASSES:
            _annotate_confusion_matrix(ax, labels, counts, fractions)
    return figure


def _annotate_confusion_matrix(
    ax: Axes, labels: Sequence[str], counts: Array, fractions: Array
) -> None:
    """Label the axes with the classes, and write each non-zero count into its cell."""
    tick_labels = [sanitize_text(label)[:_MAX_LABEL_LENGTH] for label in labels]
    has_long_labels = max(map(len, tick_labels)) > 2
    ax.set_xticks(range(len(labels)), tick_labels, rotation=90 if has_long_labels else 0)
    ax.set_yticks(range(len(labels)), tick_labels)
    for row, column in np.argwhere(counts).tolist():
        colour = "white" if fractions[row, column] > _DARK_CELL_FRACTION else "black"
        ax.text(column, row, counts[row, column], ha="center", va="center", size=7, color=colour)
