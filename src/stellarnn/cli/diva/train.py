"""The command `diva train`."""

from typing import Annotated

import typer

from ..options import OutputModel, Overwrite, Seed, check_outputs
from ..terminal import show_progress
from .options import (
    FrameCount,
    InstrumentPath,
    LibraryPath,
    Prior,
    list_library_files,
    load_instrument,
    load_library,
)


def train_model(
    output: OutputModel,
    instrument: InstrumentPath = None,
    library: LibraryPath = None,
    prior: Prior = "field",
    v_mags: Annotated[
        tuple[float, float] | None,
        typer.Option(help="The brightest and faintest V magnitude. [default: 8 15 for DIVA]"),
    ] = None,
    frames: FrameCount = None,
    effort: Annotated[
        float, typer.Option(help="The number of training stars, in tens of millions.")
    ] = 1,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Train a model for `estimate`, for another instrument or library."""
    from ...diva.recipe import train

    check_outputs(overwrite, [instrument, *list_library_files(library)], other_outputs=[output])
    with show_progress("Training") as progress:
        model = train(
            load_instrument(instrument),
            load_library(library),
            prior,
            v_mags=v_mags,
            frames=frames,
            effort=effort,
            seed=seed,
            progress=progress,
        )
    model.save(output, overwrite)
    print(model.description)
