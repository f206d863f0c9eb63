"""Plot the figures of the results report."""

from collections.abc import Mapping

import numpy as np
from matplotlib.axes import Axes
from matplotlib.figure import Figure

from .._utils.validation import Array
from ..model.inspection import compute_expected_flux, get_observed_flux
from ..spectra.container import Spectra
from .examples import Example
from .plots import BLUE, VERMILION, create_panels, use_plot_style

_MIN_CROWDED_POINTS = 500  # from this count on, markers are small and translucent
_MIN_GAP_IN_STEPS = 3
_LINE_WIDTH = 0.8


@use_plot_style
def plot_kiel_diagram(points: Array) -> Figure:
    """Plot `points`, of shape (stars, 2), whose columns are Teff in K and log g."""
    figure, [[ax]] = create_panels(1, 1, (6, 4.2))
    is_crowded = len(points) >= _MIN_CROWDED_POINTS
    teff, logg = points.T
    ax.scatter(
        teff,
        logg,
        s=3 if is_crowded else 12,
        alpha=0.3 if is_crowded else 1,
        linewidths=0,
        color=BLUE,
    )
    ax.set(xlabel="Teff (K)", ylabel="log g", xinverted=True, yinverted=True)
    return figure


@use_plot_style
def plot_example(example: Example, spectral_lines: Mapping[float, str]) -> Figure:
    """Plot a spectrum and, if its model has a decoder, the expected spectrum and the residual.

    `spectral_lines` maps wavelengths in nm to the labels with which they are marked.
    """
    model = example.model
    height_ratios = [3, 1.3] if model.decoder else [3]
    figure, axes = create_panels(
        len(height_ratios), 1, (9, 3), sharex=True, height_ratios=height_ratios
    )
    flux_ax = axes[0, 0]
    bottom_ax = axes[-1, 0]

    order = np.argsort(model.input.axis)
    x = model.input.axis[order]
    flux = get_observed_flux(model, example.data)[0, order]
    _plot_with_gaps(flux_ax, x, flux, color="black", label="Spectrum")
    _mark_spectral_lines(flux_ax, x, spectral_lines)
    if isinstance(example.data, Spectra):
        flux_ax.set_ylabel(str(example.data.flux.unit) or "Relative flux")
        bottom_ax.set_xlabel("Wavelength (nm)")
    else:
        flux_ax.set_ylabel("Electrons")
        bottom_ax.set_xlabel("Pixel of the DISPI")

    if model.decoder:
        expected_flux = compute_expected_flux(model, example.data, example.values)[0, order]
        _plot_with_gaps(flux_ax, x, expected_flux, color=VERMILION, label="Expected")
        flux_ax.legend()
        residual_percent = 100 * (flux - expected_flux) / abs(expected_flux).mean()
        bottom_ax.axhline(0, color=VERMILION, lw=_LINE_WIDTH)
        _plot_with_gaps(bottom_ax, x, residual_percent, color="black")
        bottom_ax.set_ylabel("Residual\n(% of mean)")
    return figure


def _plot_with_gaps(ax: Axes, x: Array, y: Array, color: str, label: str | None = None) -> None:
    """Plot `y` against the ascending `x`, and break the line where `x` has a gap."""
    steps = np.diff(x)
    neighbouring_steps = np.minimum(np.roll(steps, 1), np.roll(steps, -1))
    typical_steps = np.maximum(neighbouring_steps, np.median(steps))
    gap_indices = 1 + np.flatnonzero(steps > _MIN_GAP_IN_STEPS * typical_steps)
    ax.plot(
        np.insert(x, gap_indices, np.nan),
        np.insert(y, gap_indices, np.nan),
        lw=_LINE_WIDTH,
        color=color,
        label=label,
    )


def _mark_spectral_lines(ax: Axes, x: Array, spectral_lines: Mapping[float, str]) -> None:
    """Mark and label those of `spectral_lines` that lie within the range of the ascending `x`."""
    visible_lines = {nm: label for nm, label in spectral_lines.items() if x[0] < nm < x[-1]}
    if not visible_lines:
        return
    for wavelength_nm in visible_lines:
        ax.axvline(wavelength_nm, color="0.85", lw=0.6, zorder=0)
    label_axis = ax.secondary_xaxis("top")
    label_axis.set_ticks(list(visible_lines), list(visible_lines.values()), size=7, rotation=90)
