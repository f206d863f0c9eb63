"""Define the options and the output of the commands that run a predictor on files."""

from collections.abc import Iterable
from contextlib import closing
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NamedTuple

import typer

from .options import OutputTable, Overwrite, ReportPath, check_outputs, split_names
from .result_tables import print_results
from .terminal import show_progress

if TYPE_CHECKING:
    from astropy.table import QTable

    from ..batch.inputs import InputSet
    from ..batch.runner import BatchRunner
    from ..model.predictor import Predictor
    from ..report.base import Report

_ROWS_PER_PRINTED_TABLE = 2000


class OutputArguments(NamedTuple):
    """The option group that selects the result columns, and where they are written."""

    output: OutputTable = None
    report: ReportPath = None
    keep: Annotated[
        list[str] | None, typer.Option(help="Input columns to copy to the results, as in ra,dec.")
    ] = None
    interval: Annotated[
        float | None,
        typer.Option(min=0.01, max=0.9999, help="Add intervals of this probability, such as 0.95."),
    ] = None
    overwrite: Overwrite = False


class ScalingArguments(NamedTuple):
    """The option group for large catalogues."""

    parts: Annotated[
        bool,
        typer.Option("--parts", help="Make -o a directory of Parquet files, and allow resuming."),
    ] = False
    workers: Annotated[
        int | None,
        typer.Option(min=1, max=1024, help="Start a local Dask cluster with this many workers."),
    ] = None
    scheduler: Annotated[
        str | None, typer.Option(help="Use the running Dask scheduler at this address.")
    ] = None


def check_arguments(
    outputs: OutputArguments, scaling: ScalingArguments, input_paths: Iterable[Path | str | None]
) -> None:
    """Raise an error if the options conflict, or an output would replace one of `input_paths`."""
    if scaling.workers and scaling.scheduler:
        raise ValueError("give --workers or --scheduler, not both")
    if scaling.parts and not outputs.output:
        raise ValueError("--parts needs -o, the directory to write into")
    table_path = None if scaling.parts else outputs.output
    check_outputs(outputs.overwrite, input_paths, table=table_path, other_outputs=[outputs.report])


def run_predictor(
    predictor: Predictor,
    inputs: InputSet,
    outputs: OutputArguments,
    scaling: ScalingArguments,
    report: Report | None = None,
) -> None:
    """Run `predictor` on `inputs`, write or print the results, and write the report.

    If `outputs` requests a report, `report` replaces the default `ResultsReport`.
    """
    from ..batch.executors import ClusterOptions
    from ..batch.job import Job
    from ..batch.runner import BatchRunner

    _check_predictor_options(predictor, outputs, scaling)
    if outputs.report and report is None:
        from ..report.results import ResultsReport

        report = ResultsReport(predictor)

    job = Job(predictor, keep=split_names(outputs.keep), interval=outputs.interval)
    cluster = ClusterOptions(scaling.workers, scaling.scheduler)
    runner = BatchRunner(job, inputs, cluster, report)
    if outputs.output:
        _write_results(runner, outputs.output, scaling.parts, outputs.overwrite)
    else:
        _print_results(runner)
    if outputs.report and report:
        report.build_page().write(outputs.report, outputs.overwrite)


def _check_predictor_options(
    predictor: Predictor, outputs: OutputArguments, scaling: ScalingArguments
) -> None:
    if outputs.interval and predictor.is_classifier:
        raise ValueError(
            f"--interval is not supported for {predictor.name}, which is a classifier and gives "
            "probabilities"
        )
    if predictor.needs_all_spectra:
        for option, value in scaling._asdict().items():
            if value:
                raise ValueError(
                    f"--{option} is not supported for {predictor.name}, which needs all spectra "
                    "in one process to infer their spectrographs"
                )


def _write_results(runner: BatchRunner, path: Path, as_parts: bool, overwrite: bool) -> None:
    from ..tables.streaming_writer import write_tables

    with show_progress("Predicting") as progress:
        if as_parts:
            runner.write_parts(path, overwrite, progress)
        else:
            with closing(runner.iter_tables(progress)) as tables:
                write_tables(tables, path, overwrite)


def _print_results(runner: BatchRunner) -> None:
    # A progress bar would garble the tables, so it is shown only if they all come after the work.
    if runner.job.predictor.needs_all_spectra:
        with show_progress("Predicting") as progress:
            all_tables = list(runner.iter_tables(progress))
        _print_tables(all_tables)
    else:
        with closing(runner.iter_tables()) as tables:
            _print_tables(tables)


def _print_tables(tables: Iterable[QTable]) -> None:
    from ..tables.concatenate import concatenate_tables, group_tables

    for group in group_tables(tables, _ROWS_PER_PRINTED_TABLE):
        print_results(concatenate_tables(group))
