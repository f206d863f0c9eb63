"""The implementation of `Spectra.plot`."""

from typing import TYPE_CHECKING

import numpy as np

from .._utils.formatting import sanitize_text
from .container import Spectra
from .metadata import get_display_names

if TYPE_CHECKING:
    from matplotlib.axes import Axes

_MAX_PLOTTED_SPECTRA = 100
_MAX_DETAILED_SPECTRA = 10  # a plot of more has no legend and no error bands


def plot_spectra(spectra: Spectra, ax: Axes | None = None) -> Axes:
    """Plot the first rows of `spectra` in `ax`, or in a new figure, and return the axes."""
    if ax is None:
        from matplotlib import pyplot  # slow to import, and selects a backend

        _, ax = pyplot.subplots(layout="constrained")
    plotted = spectra[:_MAX_PLOTTED_SPECTRA]
    is_detailed = 0 < len(plotted) <= _MAX_DETAILED_SPECTRA
    order = spectra.grid.order
    wavelength = plotted.wavelength.value[order]
    fluxes = np.where(plotted.mask, np.nan, plotted.flux.value)[:, order]
    for row, name in enumerate(get_display_names(plotted.meta, len(plotted))):
        flux = fluxes[row]
        [line] = ax.plot(wavelength, flux, linewidth=0.8, label=_escape_label(name))
        if is_detailed and plotted.error_values is not None:
            error = plotted.error_values[row, order]
            ax.fill_between(
                wavelength, flux - error, flux + error, facecolor=line.get_color(), alpha=0.25
            )
    ax.set_xlabel(f"Wavelength ({plotted.wavelength.unit})")
    ax.set_ylabel(f"Flux ({str(plotted.flux.unit) or 'normalised'})")
    if is_detailed:
        ax.legend(frameon=False, fontsize="small")
    if len(spectra) > len(plotted):
        ax.set_title(f"The first {len(plotted)} of {len(spectra):,} spectra")
    return ax


def _escape_label(name: str) -> str:
    """Return `name` as a legend label. Matplotlib parses $ as math, and hides a leading _."""
    return " " + sanitize_text(name).replace("$", r"\$")
