"""The command `iras classify`."""

from ..inputs import ReadArguments, open_inputs
from ..options import Files
from ..prediction import OutputArguments, ScalingArguments, check_arguments, run_predictor


def classify_spectra(
    files: Files,
    outputs: OutputArguments,
    scaling: ScalingArguments,
    read_arguments: ReadArguments,
) -> None:
    """Classify spectra that cover 8 to 13 µm or 10 to 23 µm. --report plots the least certain."""
    from ..._loader import load

    with open_inputs(files, read_arguments) as inputs:
        check_arguments(outputs, scaling, inputs.paths)
        report = None
        if outputs.report:
            from ...iras.report import ReviewReport

            report = ReviewReport()
        run_predictor(load("iras"), inputs, outputs, scaling, report)
