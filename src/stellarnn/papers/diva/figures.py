"""Plot the paper's Figs. 1 to 4 and 6 to 8. Fig. 5 is drawn by `diva.plots.plot_frames`."""

from dataclasses import replace

import astropy.units as u
import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.typing import ColorType

from ..._utils.validation import Array
from ...diva.features import PARAMETERS
from ...diva.instrument.design import get_default_instrument
from ...diva.instrument.optics import build_optics
from ...diva.plots import ERROR_LABELS, to_plot_units
from ...diva.protocol import TEFF_RANGES
from ...diva.simulate.observe import observe
from ...report.plots import COLOURS, MARKERS, create_panels, set_log_scale, use_plot_style
from ...spectra.container import Spectra
from ...spectra.units import compute_f_lambda_factor
from .published import EXAMPLE_MISSION_V_MAG, EXAMPLE_SINGLE_FRAME_V_MAG

_DIVA = get_default_instrument()
_SINGLE_PANEL_SIZE = (6, 3.6)  # in inches

# Figs. 3 and 4 show more columns than the networks receive, and label the lines in two orders.
_EXAMPLE_WINDOW = (10, 110)
_EXAMPLE_V_MAG = 10
_ANNOTATED_ORDERS = (1, 2)


@use_plot_style
def plot_dispersion() -> Figure:
    """Plot Fig. 1: the wavelength in each detector column, for each order."""
    figure, [[ax]] = create_panels(1, 1, _SINGLE_PANEL_SIZE)
    optics = build_optics(_DIVA)
    for order in _DIVA.orders:
        ax.plot(optics.compute_position(order, optics.nm), optics.nm, label=f"Order {order}")
    ax.axvspan(*_DIVA.window, color="0.92", label="Window", zorder=0)
    ax.set(xlabel="Effective pixel", ylabel="Wavelength (nm)", xlim=(0, _DIVA.origin))
    ax.legend()
    return figure


@use_plot_style
def plot_efficiencies() -> Figure:
    """Plot Fig. 2: the grating's efficiency in each order, and the quantum efficiency."""
    figure, [[ax]] = create_panels(1, 1, _SINGLE_PANEL_SIZE)
    optics = build_optics(_DIVA)
    for order in _DIVA.orders:
        ax.plot(optics.nm, optics.compute_efficiency(order), label=f"Order {order}")
    ax.plot(optics.nm, optics.quantum_efficiency, "k--", label="Quantum efficiency")
    ax.set(xlabel="Wavelength (nm)", ylabel="Efficiency", ylim=(0, 1))
    ax.legend()
    return figure


@use_plot_style
def plot_spectrum_and_dispi(star: Spectra, lines_nm: dict[str, float]) -> Figure:
    """Plot Fig. 3 or 4: the spectrum of `star` above its noiseless DISPI.

    `lines_nm` maps the name of each spectral line that is labelled to its wavelength.
    """
    figure, [[spectrum_ax], [dispi_ax]] = create_panels(2, 1, (7, 5.6))
    _plot_spectrum(spectrum_ax, star, lines_nm)
    _plot_dispi(dispi_ax, star, lines_nm)
    return figure


@use_plot_style
def plot_magnitude_gain(magnitudes: Table) -> Figure:
    """Plot Fig. 6: the magnitudes that summing frames gains. See `build_magnitude_table`."""
    figure, [[ax]] = create_panels(1, 1, _SINGLE_PANEL_SIZE)
    gain = magnitudes["mission"] - magnitudes["single"]
    ax.plot(magnitudes["mission"], gain, label="Simulated")
    published_gain = EXAMPLE_MISSION_V_MAG - EXAMPLE_SINGLE_FRAME_V_MAG
    ax.plot(EXAMPLE_MISSION_V_MAG, published_gain, "ko", label="Published example")
    ax.set(xlabel="V of each of 100 frames", ylabel="ΔV (mag)", ylim=(2, 5.1))
    ax.legend()
    return figure


@use_plot_style
def plot_errors_by_magnitude(errors: Table, magnitudes: Table, extinction: bool) -> Figure:
    """Plot Fig. 7 or, with `extinction`, Fig. 8: the single-frame errors, with and without UV.

    `errors` is from `build_error_table`, and `magnitudes` from `build_magnitude_table`.
    """
    parameters = [name for name in PARAMETERS if extinction or name != "ebv"]
    size = (9, 1.2 + 2.3 * len(parameters))
    figure, axes = create_panels(len(parameters), 2, size, sharex=True, sharey="row")

    errors = errors[(errors["frames"] == 1) & (errors["extinction"] == extinction)]
    errors["mission_v_mag"] = _to_mission_v_mag(errors["v_mag"], magnitudes)
    single_v_mags = np.unique(errors["v_mag"])
    tick_positions = _to_mission_v_mag(single_v_mags, magnitudes)
    tick_labels = [f"{v_mag:g}" for v_mag in single_v_mags]

    for column_axes, uv in zip(axes.T, (True, False), strict=True):
        for ax, parameter in zip(column_axes, parameters, strict=True):
            _plot_error_curves(ax, errors[errors["uv"] == uv], parameter)
        single_frame_axis = column_axes[0].secondary_xaxis("top")
        single_frame_axis.set_xticks(tick_positions, tick_labels)
        single_frame_axis.set_xlabel("V, one frame")
        column_axes[0].set_title("With UV" if uv else "Without UV")
        column_axes[-1].set_xlabel("V, end of mission")

    for ax, parameter in zip(axes[:, 0], parameters, strict=True):
        ax.set_ylabel(ERROR_LABELS[parameter])
        if (errors[parameter] > 0).any():
            set_log_scale(ax.yaxis)
    figure.legend(*axes[0, 0].get_legend_handles_labels(), loc="outside lower center", ncols=4)
    return figure


def _plot_spectrum(ax: Axes, star: Spectra, lines_nm: dict[str, float]) -> None:
    """Plot the F_λ of `star` in steps of 4 nm, and label its lines."""
    resampled = star.resample(np.arange(204, 1100, 4) * u.nm)
    nm = resampled.grid.nm
    f_lambda = resampled.flux.value[0] * compute_f_lambda_factor(resampled.flux.unit, nm)
    normalized_flux = f_lambda / f_lambda.max()
    ax.plot(nm, normalized_flux, "k", lw=1)
    ax.set(xlabel="Wavelength (nm)", ylabel="F_λ / peak", ylim=(0, 1.15))
    for name, line_nm in lines_nm.items():
        _label_point(ax, name, line_nm, np.interp(line_nm, nm, normalized_flux), "black")


def _plot_dispi(ax: Axes, star: Spectra, lines_nm: dict[str, float]) -> None:
    """Plot the DISPI of `star` and the contribution of each order, and label its lines."""
    first_column, last_column = _EXAMPLE_WINDOW
    columns = np.arange(first_column, last_column + 1)
    optics = build_optics(_DIVA)
    for order in _DIVA.orders:
        order_dispi = _compute_dispi(star, orders=(order,))
        [curve] = ax.plot(columns, order_dispi, lw=1, label=f"Order {order}")
        if order not in _ANNOTATED_ORDERS:
            continue
        for name, line_nm in lines_nm.items():
            line_column = float(optics.compute_position(order, np.array(line_nm)))
            if line_column >= first_column:
                electrons = np.interp(line_column, columns, order_dispi)
                _label_point(ax, name, line_column, electrons, curve.get_color())

    dispi = _compute_dispi(star, orders=_DIVA.orders)
    ax.plot(columns, dispi, "k", label="DISPI")
    ax.axvspan(*_DIVA.window, color="0.94", zorder=0)
    ax.set(xlabel="Effective pixel", ylabel=f"Electrons at V = {_EXAMPLE_V_MAG}")
    ax.set_ylim(bottom=-0.1 * dispi.max())
    ax.legend()


def _compute_dispi(star: Spectra, orders: tuple[int, ...]) -> Array:
    """Return the noiseless single-frame DISPI of `star` in `orders`, over `_EXAMPLE_WINDOW`."""
    instrument = replace(_DIVA, window=_EXAMPLE_WINDOW, orders=orders)
    observations = observe(
        star, _EXAMPLE_V_MAG, frames=1, extraction="sum", noise=False, instrument=instrument
    )
    return observations.dispi[0]


def _label_point(ax: Axes, text: str, x: float, y: float, colour: ColorType) -> None:
    """Write `text` below the point (`x`, `y`), with a line that connects them."""
    ax.annotate(
        text,
        xy=(x, y),
        xytext=(0, -26),
        textcoords="offset points",
        ha="center",
        color=colour,
        arrowprops={"arrowstyle": "-", "color": colour, "lw": 0.7},
    )


def _plot_error_curves(ax: Axes, errors: Table, parameter: str) -> None:
    """Plot the error of `parameter` against the column "mission_v_mag", for each Teff range."""
    for index, (range_name, (low, high)) in enumerate(TEFF_RANGES.items()):
        rows = errors[errors["range"] == range_name]
        ax.plot(
            rows["mission_v_mag"],
            to_plot_units(parameter, rows[parameter]),
            color=COLOURS[index],
            marker=MARKERS[index],
            label=f"{range_name} {low}-{high} K",
        )
    ax.grid(color="0.92")


def _to_mission_v_mag(single_v_mags: Array, magnitudes: Table) -> Array:
    """Return the end-of-mission magnitudes that have the S/N of `single_v_mags` in one frame."""
    return np.interp(single_v_mags, magnitudes["single"], magnitudes["mission"])
