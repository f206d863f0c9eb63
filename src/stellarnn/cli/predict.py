"""The commands `predict`, `evaluate` and `export`, which use a trained model."""

from pathlib import Path
from typing import Annotated

import typer

from .inputs import ReadArguments, open_inputs
from .options import Files, LabelsPath, OutputTable, Overwrite, check_outputs
from .prediction import OutputArguments, ScalingArguments, check_arguments, run_predictor
from .result_tables import print_scores
from .terminal import show_progress

ModelSource = Annotated[
    str,
    typer.Argument(
        help="A model file, or gaia-xp, optical, diva-field, diva-grid, iras, iras-short or "
        "iras-long."
    ),
]


def predict_files(
    model: ModelSource,
    files: Files,
    outputs: OutputArguments,
    scaling: ScalingArguments,
    read_arguments: ReadArguments,
) -> None:
    """Run a model on spectra. --report plots some of them with their expected spectra."""
    from .._loader import load

    predictor = load(model)
    with open_inputs(files, read_arguments, predictor.accepts_unitless_flux) as inputs:
        check_arguments(outputs, scaling, [*inputs.paths, Path(model)])
        run_predictor(predictor, inputs, outputs, scaling)


def evaluate_model(
    model: ModelSource,
    files: Files,
    read_arguments: ReadArguments,
    labels: LabelsPath = None,
    output: OutputTable = None,
    overwrite: Overwrite = False,
) -> None:
    """Score a model against the labels of spectra, for each target or class."""
    from .._loader import load
    from ..batch.job import Job
    from ..batch.runner import BatchRunner
    from ..tables.writer import write_table

    predictor = load(model)
    with open_inputs(files, read_arguments, predictor.accepts_unitless_flux) as inputs:
        check_outputs(overwrite, [*inputs.paths, Path(model), labels], table=output)
        with show_progress("Predicting") as progress:
            scores = BatchRunner(Job(predictor), inputs).evaluate(labels, progress)
        if output:
            write_table(scores, output, overwrite)
        else:
            print_scores(scores)


def export_model(
    model: ModelSource,
    output: Annotated[Path, typer.Option("--output", "-o", help="The .onnx file to write.")],
    targets: Annotated[
        list[str] | None,
        typer.Option("--target", help="A target to output. Repeatable. [default: the main ones]"),
    ] = None,
    auxiliary_inputs: Annotated[
        list[str] | None,
        typer.Option("--input", help="An auxiliary input that follows the samples. Repeatable."),
    ] = None,
    overwrite: Overwrite = False,
) -> None:
    """Write a model as an ONNX graph."""
    from .._loader import load
    from ..model.model import Model

    check_outputs(overwrite, [Path(model)], other_outputs=[output])
    predictor = load(model)
    if not isinstance(predictor, Model):
        raise ValueError(
            f"cannot export {model}, which trains a separate model for each spectrograph; in "
            f"Python, {model}.model(wavelength, resolution).to_onnx(path) exports one of them"
        )
    predictor.to_onnx(output, overwrite, targets=targets or None, inputs=auxiliary_inputs or ())
