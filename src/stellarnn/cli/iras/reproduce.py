"""The command `iras reproduce`."""

from pathlib import Path
from typing import Annotated

import typer

from ..inputs import ReadArguments, open_inputs
from ..options import OutputDirectory, Overwrite, Seed


def reproduce_paper(
    output: OutputDirectory,
    read_arguments: ReadArguments,
    data: Annotated[
        list[Path] | None,
        typer.Option(help="Real spectra, with a column label, volk_class or kwok_class."),
    ] = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Reproduce Gupta et al. 2004, as ECSV tables and an HTML report."""
    from ..._utils.output_files import check_output_directory
    from ...papers.iras.reproduction import OUTPUT_FILES, Reproduction

    with open_inputs(data, read_arguments) as inputs:
        check_output_directory(output, OUTPUT_FILES, overwrite, inputs.paths)
        real_batches = inputs.read_spectra()
        inputs.require_results(real_batches)
        reproduction = Reproduction(real_batches, seed)
        reproduction.write(output, overwrite)
        for data_kind, trial in reproduction.trials.items():
            confusion = trial.compute_confusion_matrix()
            merged_confusion = trial.compute_confusion_matrix(is_merged=True)
            accuracy = confusion.trace() / confusion.sum()
            merged_accuracy = merged_confusion.trace() / merged_confusion.sum()
            print(
                f"On {confusion.sum():,} {data_kind} spectra: {accuracy:.1%} correct, "
                f"and {merged_accuracy:.1%} with class 12 counted as class 6."
            )
        print(f"The report is {output / 'report.html'}")
