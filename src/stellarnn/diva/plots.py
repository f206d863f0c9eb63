"""Plot frames, observations and forecasts."""

from itertools import cycle
from typing import NamedTuple

import numpy as np
from astropy.table import Table
from matplotlib.axes import Axes
from matplotlib.colors import AsinhNorm
from matplotlib.figure import Figure
from numpy.typing import ArrayLike

from .._utils.formatting import sanitize_text
from .._utils.validation import Array
from ..report.plots import COLOURS, create_panels, set_log_scale, use_plot_style
from .observations import Observations
from .protocol import TEFF_RANGES

ERROR_LABELS = {
    "teff": "Teff error (%)",
    "logg": "log g error (dex)",
    "mh": "[M/H] error (dex)",
    "ebv": "E(B-V) error (mag)",
}
_MAX_PLOTTED_STARS = 6
_MAX_LEGEND_COLUMNS = 4

# The axis label for each plotted column of a forecast, from the top panel to the bottom one.
_FORECAST_LABELS = {"snr": "S/N", **ERROR_LABELS}
_PRIOR_COLOUR = "0.6"
_DIVA_COLOUR = COLOURS[1]
_INSTRUMENT_COLOURS = [COLOURS[index] for index in (4, 0, 2, 5, 3, 6)]


class _ForecastSeries(NamedTuple):
    """The rows of a forecast that have this `method` and `instrument`, and their line style."""

    method: str
    instrument: str
    line_format: str
    colour: str
    label: str


def to_plot_units(column: str, values: ArrayLike) -> Array:
    """Return the `values` of a table `column`, with the error of "teff" converted to percent."""
    values = np.asarray(values)
    return values * 100 if column == "teff" else values


@use_plot_style
def plot_frames(images: Array, names: list[str]) -> Figure:
    """Plot the first few `images`, with the dispersion vertical as in the paper's Fig. 5."""
    panel_count = min(len(images), _MAX_PLOTTED_STARS)
    figure, [axes] = create_panels(1, panel_count, (1 + 3.4 * panel_count, 4.4))
    for ax, image, name in zip(axes, images, names, strict=False):
        # The colour scale is linear up to 5 σ of the background's noise, and logarithmic above.
        background = np.nan_to_num(np.median(image))
        linear_width = 5 * max(background, 1) ** 0.5
        peak = np.nan_to_num(image.max()) - background
        norm = AsinhNorm(linear_width, vmin=0, vmax=max(peak, linear_width))

        artist = ax.imshow(
            image - background, origin="lower", norm=norm, cmap="magma", aspect="auto"
        )
        ax.set(title=sanitize_text(name), xlabel="Row", ylabel="Effective pixel")
        figure.colorbar(
            artist,
            label="Electrons above the median",
            ticks=[0, *10.0 ** np.arange(1, 9)],
            format="{x:g}",
        )
    return figure


@use_plot_style
def plot_observations(observations: Observations, names: list[str]) -> Figure:
    """Plot the DISPIs of the first few stars and, if recorded, their bands, with error bars."""
    observations = observations[:_MAX_PLOTTED_STARS]
    instrument = observations.instrument
    if observations.uv is None or observations.uv_variance is None:
        figure, [[dispi_ax]] = create_panels(1, 1, (8, 4))
    else:
        figure, [[dispi_ax, band_ax]] = create_panels(1, 2, (8, 4), width_ratios=[4, 1])
        band_names = [f"{low.value:g}-{high.value:g}" for low, high in instrument.bands]
        for counts, variance in zip(observations.uv, observations.uv_variance, strict=True):
            band_ax.errorbar(band_names, counts, variance**0.5, fmt="o")
        band_ax.set(xlabel="Band (nm)", xmargin=0.4)
        band_ax.tick_params(axis="x", rotation=30)

    pixels = np.arange(instrument.columns)[instrument.pixels]
    lines = [
        dispi_ax.errorbar(pixels, dispi, variance**0.5)
        for dispi, variance in zip(observations.dispi, observations.variance, strict=True)
    ]
    title = f"{sanitize_text(instrument.name)}, {observations.frames} frames"
    dispi_ax.set(xlabel="Effective pixel", ylabel="Electrons", title=title)
    dispi_ax.legend(lines, [sanitize_text(name) for name in names[: len(lines)]])
    return figure


@use_plot_style
def plot_forecast(forecast: Table) -> Figure:
    """Plot `forecast` against magnitude, with a column of panels for each Teff range.

    The top row shows the S/N, and each other row shows the error of one parameter.
    """
    range_names = list(dict.fromkeys(forecast["range"]))
    size = (3 + 1.3 * len(range_names), 9)
    figure, axes = create_panels(
        len(_FORECAST_LABELS), len(range_names), size, sharex=True, sharey="row"
    )
    all_series = _list_forecast_series(forecast)
    for column_axes, range_name in zip(axes.T, range_names, strict=True):
        low, high = TEFF_RANGES[range_name]
        column_axes[0].set_title(f"{low}-{high} K")
        column_axes[-1].set_xlabel(forecast.meta["band"])
        panels = dict(zip(_FORECAST_LABELS, column_axes, strict=True))
        range_rows = forecast[forecast["range"] == range_name]
        for series in all_series:
            _plot_forecast_series(panels, range_rows, series)
        if np.isnan(range_rows["mh"][range_rows["method"] == "bayes"]).all():
            mh_ax = panels["mh"]
            mh_ax.text(0.5, 0.5, "not scored", ha="center", transform=mh_ax.transAxes)

    for ax, label in zip(axes[:, 0], _FORECAST_LABELS.values(), strict=True):
        ax.set_ylabel(label)
        if any(np.isfinite(line.get_ydata()).any() for line in ax.lines):
            set_log_scale(ax.yaxis)
    # The prior has no S/N, so the legend comes from the second row.
    handles, labels = axes[1, 0].get_legend_handles_labels()
    legend_column_count = min(len(range_names) + 1, _MAX_LEGEND_COLUMNS)
    figure.legend(handles, labels, loc="outside upper center", ncols=legend_column_count)
    return figure


def _list_forecast_series(forecast: Table) -> list[_ForecastSeries]:
    """Return the series to plot: the prior, DIVA, and each instrument with its Bayes limit."""
    names = list(dict.fromkeys(forecast["instrument"][forecast["method"] == "instrument"]))
    series = [_ForecastSeries("prior", "none", "-", _PRIOR_COLOUR, "Prior (Teff range only)")]
    if names != ["DIVA"]:
        series.append(_ForecastSeries("diva", "DIVA", "s--", _DIVA_COLOUR, "DIVA"))
    for name, colour in zip(names, cycle(_INSTRUMENT_COLOURS)):
        label = sanitize_text(name)
        series.append(_ForecastSeries("instrument", name, "o-", colour, label))
        series.append(_ForecastSeries("bayes", name, "x:", colour, f"Bayes limit of {label}"))
    return series


def _plot_forecast_series(
    panels: dict[str, Axes], range_rows: Table, series: _ForecastSeries
) -> None:
    """Plot `series` for one Teff range. `panels` maps each table column to its axes."""
    is_method = range_rows["method"] == series.method
    rows = range_rows[is_method & (range_rows["instrument"] == series.instrument)]
    for column, ax in panels.items():
        values = to_plot_units(column, rows[column])
        if series.method != "prior":
            ax.plot(
                rows["v_mag"], values, series.line_format, color=series.colour, label=series.label
            )
        elif column != "snr":  # The prior's errors are the same at every magnitude.
            ax.axhline(values[0], color=series.colour, lw=2, label=series.label)
