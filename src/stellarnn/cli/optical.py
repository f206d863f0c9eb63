"""The command `optical estimate`."""

from typing import Annotated

import typer

from .inputs import ReadArguments, open_inputs
from .options import Files
from .prediction import OutputArguments, ScalingArguments, check_arguments, run_predictor
from .registration import add_command


def estimate_parameters(
    files: Files,
    outputs: OutputArguments,
    read_arguments: ReadArguments,
    resolution: Annotated[
        str | None,
        typer.Option(help="The resolving power, or a FWHM such as 5AA. [default: estimated]"),
    ] = None,
    calibration_error: Annotated[
        float | None,
        typer.Option(
            help="The relative error of the continuum, such as 0.03. Also estimates E(B-V). "
            "[default: ignore the continuum]"
        ),
    ] = None,
) -> None:
    """Estimate Teff, log g, [M/H] and the MK type of stars from O to M."""
    from ..optical.predictor import OpticalPredictor

    predictor = OpticalPredictor(resolution, calibration_error)
    no_scaling = ScalingArguments()
    with open_inputs(files, read_arguments, predictor.accepts_unitless_flux) as inputs:
        check_arguments(outputs, no_scaling, inputs.paths)
        run_predictor(predictor, inputs, outputs, no_scaling)


app = typer.Typer(help="Analyse optical spectra from any spectrograph, without training stars.")
add_command(app, "estimate", estimate_parameters)
