"""Turn a command's arguments into its input files, and their problems into its exit status."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from .terminal import ExitStatus, format_count, print_error

if TYPE_CHECKING:
    from ..batch.inputs import InputSet
    from ..batch.problems import Problem
    from ..io.options import ReadOptions


class ReadArguments(NamedTuple):
    """The option group that controls how files are read."""

    wavelength_unit: Annotated[
        str | None, typer.Option(help="The wavelength unit of files that state none, such as um.")
    ] = None
    flux_unit: Annotated[
        str | None, typer.Option(help="The flux unit of files that state none, such as Jy.")
    ] = None
    override_units: Annotated[
        bool,
        typer.Option("--override-units", help="Use the units given, even if a file states others."),
    ] = False
    format: Annotated[
        str | None, typer.Option(help="Read this file format, instead of detecting it.")
    ] = None
    column: Annotated[
        list[str] | None,
        typer.Option(help="The column or extension for a role, such as flux=SCI. Repeatable."),
    ] = None
    join: Annotated[
        bool, typer.Option("--join", help="Merge the files that hold the arms of one target.")
    ] = False

    def to_read_options(self, accepts_unitless_flux: bool = False) -> ReadOptions:
        from ..io.options import ReadOptions

        column_by_role = {}
        for assignment in self.column or ():
            role, _, column_name = assignment.partition("=")
            if not column_name:
                raise ValueError(f"--column takes ROLE=NAME, as in flux=SCI, not {assignment}")
            column_by_role[role] = column_name
        return ReadOptions(
            wavelength_unit=self.wavelength_unit,
            flux_unit=self.flux_unit,
            format=self.format,
            columns=column_by_role or None,
            join=self.join,
            any_flux=accepts_unitless_flux,
            override_units=self.override_units,
        )


@contextmanager
def open_inputs(
    paths: list[Path] | None, read_arguments: ReadArguments, accepts_unitless_flux: bool = False
) -> Iterator[InputSet]:
    """Yield the files in `paths`, and print each of their problems as it occurs.

    At the end of the block, exit with PARTIAL_SUCCESS if a file had an error, and with FAILURE if
    no file was usable.
    """
    from ..batch.inputs import InputSet
    from ..batch.problems import NoUsableInputError, ProblemLog, Severity
    from ..io.discovery import list_files

    files = list_files(paths, bool(read_arguments.format)) if paths else []
    log = ProblemLog(_print_problem)
    try:
        yield InputSet(files, read_arguments.to_read_options(accepts_unitless_flux), log)
    except NoUsableInputError as error:
        if not log.counts[Severity.ERROR]:  # otherwise the reason has been printed
            print_error(error)
        status = ExitStatus.FAILURE
    else:
        status = ExitStatus.PARTIAL_SUCCESS if log.counts[Severity.ERROR] else ExitStatus.SUCCESS

    if log.counts[Severity.SKIPPED]:
        print_error(f"skipped {format_count(log.counts[Severity.SKIPPED], 'file')} in total")
    if status != ExitStatus.SUCCESS:
        raise typer.Exit(status)


def _print_problem(problem: Problem) -> None:
    from ..batch.problems import Severity

    match problem.severity:
        case Severity.SKIPPED:
            print_error(f"skipped {problem}")
        case Severity.MERGED:
            print_error(problem.message)  # it names all of the files
        case _:
            print_error(problem)
