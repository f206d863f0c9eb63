"""The command `diva reproduce`."""

from typing import Annotated

import typer

from ..options import OutputDirectory, Overwrite, Seed
from ..terminal import print_table, show_progress
from .options import LibraryPath, list_library_files, load_library


def reproduce_paper(
    output: OutputDirectory,
    quick: Annotated[
        bool, typer.Option("--quick", help="Use fewer models and iterations.")
    ] = False,
    library: LibraryPath = None,
    seed: Seed = 0,
    overwrite: Overwrite = False,
) -> None:
    """Reproduce Willemsen et al. 2003, as ECSV tables and an HTML report."""
    from ..._utils.output_files import check_output_directory
    from ...papers.diva.reproduction import OUTPUT_FILES, reproduce, write_results
    from ...papers.diva.study import Study

    study = Study(load_library(library), seed, quick)
    check_output_directory(output, OUTPUT_FILES, overwrite, list_library_files(library))
    with show_progress("Training") as progress:
        results = reproduce(study, progress)
    write_results(study, results, output, overwrite)
    print_table(
        "The paper's claims, on simulated spectra",
        ("Verdict", "Claim", "Result"),
        ("s", "s", "s"),
        results["claims"]["verdict", "claim", "ours"],
    )
    print(f"\nThe report is {output / 'report.html'}")
