"""The command `diva forecast`, which is also `forecast`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..._utils.formatting import format_cell, sanitize_text
from ..options import OutputTable, Overwrite, PlotPath, Seed, check_outputs
from ..terminal import print_table, show_progress
from .options import (
    INSTRUMENT_HELP,
    Band,
    Extraction,
    FrameCount,
    LibraryPath,
    list_library_files,
    load_instrument,
    load_library,
)

if TYPE_CHECKING:
    from astropy.table import Table

# For each temperature range and magnitude, an instrument is compared in four consecutive rows:
# its network, DIVA's network, its Bayes limit and the prior.
_METHOD_COUNT = 4


def forecast_accuracy(
    instrument_paths: Annotated[
        list[Path] | None,
        typer.Option("--instrument", help=f"{INSTRUMENT_HELP} Repeat it to compare instruments."),
    ] = None,
    v_mags: Annotated[
        list[float] | None,
        typer.Option("--v-mag", help="A magnitude. Repeatable. [default: the instrument's]"),
    ] = None,
    band: Band = "V",
    frames: FrameCount = None,
    extraction: Extraction = "profile",
    library: LibraryPath = None,
    output: OutputTable = None,
    plot: PlotPath = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Forecast an instrument's accuracy, compared with DIVA, the Bayes limit and the prior."""
    from ...diva.forecast.runner import forecast
    from ...tables.writer import write_table

    input_paths = [*(instrument_paths or ()), *list_library_files(library)]
    check_outputs(overwrite, input_paths, table=output, plot=plot)
    instruments = [load_instrument(path) for path in instrument_paths or ()]
    if not instruments:
        instruments = [load_instrument(None)]
    with show_progress("Forecasting") as progress:
        table = forecast(
            instruments,
            v_mags=v_mags or None,
            frames=frames,
            extraction=extraction,
            library=load_library(library),
            seed=seed,
            progress=progress,
            band=band,
        )
    if output:
        write_table(table, output, overwrite)
    if plot:
        from ...diva.plots import plot_forecast
        from ...report.plots import save_figure

        save_figure(plot_forecast(table), plot, overwrite)

    for instrument in instruments:
        _print_forecast(table, instrument.name, frames or instrument.frames)
    if table.meta["notes"]:
        print(sanitize_text(table.meta["notes"]))


def _print_forecast(table: Table, instrument_name: str, frame_count: int) -> None:
    """Print the errors of one instrument in `table`, next to those of DIVA and of the prior."""
    from ...diva.features import PARAMETER_LABELS

    is_reference = (table["method"] == "diva") | (table["method"] == "prior")
    selected = table[is_reference | (table["instrument"] == instrument_name)]
    rows = [
        _format_comparison(selected[start : start + _METHOD_COUNT])
        for start in range(0, len(selected), _METHOD_COUNT)
    ]
    name = sanitize_text(instrument_name)
    print_table(
        f"Mean absolute errors on simulated stars, {frame_count} frames: "
        f"{name} / DIVA / the Bayes limit of {name} / the prior",
        ("Teff (K)", table.meta["band"], "S/N", *PARAMETER_LABELS),
        ("s", "g", "", *("" for _ in PARAMETER_LABELS)),
        rows,
    )


def _format_comparison(methods: Table) -> tuple[object, ...]:
    """Return one printed row for `methods`, the four rows of one range and magnitude."""
    from ...diva.features import PARAMETER_FORMATS
    from ...diva.protocol import TEFF_RANGES

    instrument_row, diva_row, *_ = methods
    min_teff, max_teff = TEFF_RANGES[instrument_row["range"]]
    snr = f"{instrument_row['snr']:.0f} / {diva_row['snr']:.0f}"
    errors = [
        " / ".join(format_cell(error, spec) for error in methods[parameter])
        for parameter, spec in PARAMETER_FORMATS.items()
    ]
    return (f"{min_teff}-{max_teff}", instrument_row["v_mag"], snr, *errors)
