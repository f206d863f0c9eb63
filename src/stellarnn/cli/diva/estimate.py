"""The command `diva estimate`."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from ..inputs import ReadArguments, open_inputs
from ..options import Files
from ..prediction import OutputArguments, ScalingArguments, check_arguments, run_predictor
from ..terminal import show_progress
from .options import LibraryPath, Prior, list_library_files, load_library

if TYPE_CHECKING:
    from ...model.predictor import Predictor


def estimate_parameters(
    files: Files,
    outputs: OutputArguments,
    scaling: ScalingArguments,
    prior: Prior = "field",
    model: Annotated[
        Path | None, typer.Option(help="A model file from `diva train`, for another instrument.")
    ] = None,
    library: LibraryPath = None,
) -> None:
    """Estimate Teff, log g, [M/H] and E(B-V) from observations, as `simulate` writes them.

    With --library, a model is trained first, which takes minutes; `diva train` saves one.
    """
    if model and library:
        raise ValueError("give --model or --library, not both")
    with open_inputs(files, ReadArguments()) as inputs:
        check_arguments(outputs, scaling, [*inputs.paths, model, *list_library_files(library)])
        predictor = _load_or_train_model(prior, model, library)
        run_predictor(predictor, inputs, outputs, scaling)


def _load_or_train_model(
    prior: str, model_path: Path | None, library_path: Path | None
) -> Predictor:
    from ..._loader import load
    from ...diva.predictor import load_shipped_model

    if model_path:
        return load(model_path)
    if not library_path:
        return load_shipped_model(prior)
    from ...diva.recipe import train

    with show_progress("Training") as progress:
        return train(library=load_library(library_path), prior=prior, progress=progress)
