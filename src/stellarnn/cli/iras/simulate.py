"""The command `iras simulate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..options import OutputTable, Overwrite, PlotPath, Seed, check_outputs
from ..terminal import print_table

if TYPE_CHECKING:
    from ...spectra.container import Spectra

_MAX_PLOTTED_COUNT = 20


def simulate_spectra(
    count: Annotated[int, typer.Option("--count", "-n", min=1, help="The number of spectra.")] = 17,
    label: Annotated[
        int | None, typer.Option(min=0, max=16, help="Simulate only this class.")
    ] = None,
    noise: Annotated[bool, typer.Option(help="Add noise, gain steps and drifts.")] = True,
    output: OutputTable = None,
    plot: PlotPath = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Simulate LRS spectra of known class. --plot shows the first 20."""
    from ... import iras

    check_outputs(overwrite, input_paths=[], table=output, plot=plot)
    spectra = iras.simulate(count, seed=seed, labels=label, noise=noise)
    if output:
        spectra.write(output, overwrite)
    else:
        print_table(
            "Simulated spectra; -o writes them",
            ("Name", "Class", "Description"),
            ("s", "d", "s"),
            spectra.meta.iterrows("name", "label", "description"),
        )
    if plot:
        _save_gallery(spectra[:_MAX_PLOTTED_COUNT], plot, overwrite)


def _save_gallery(spectra: Spectra, path: Path, overwrite: bool) -> None:
    from ...iras.instrument import resample_to_channels
    from ...iras.plots import plot_gallery
    from ...report.plots import save_figure

    titles = [
        f"Simulated, class {label}\n{description}"
        for label, description in spectra.meta.iterrows("label", "description")
    ]
    save_figure(plot_gallery(resample_to_channels(spectra), titles), path, overwrite)
