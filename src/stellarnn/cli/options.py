"""Define the options that several commands share, and check their output paths."""

from collections.abc import Iterable
from pathlib import Path
from typing import Annotated

import typer

Files = Annotated[list[Path], typer.Argument(help="Files or directories.", show_default=False)]
Seed = Annotated[int, typer.Option(min=0, help="The random seed; equal seeds give equal results.")]
Overwrite = Annotated[bool, typer.Option("--overwrite", help="Replace existing files.")]
OutputTable = Annotated[
    Path | None,
    typer.Option("--output", "-o", help="Write the table to this file; its suffix is the format."),
]
OutputModel = Annotated[Path, typer.Option("--output", "-o", help="The FITS model file to write.")]
OutputDirectory = Annotated[
    Path, typer.Option("--output", "-o", help="The directory to write into.")
]
PlotPath = Annotated[Path | None, typer.Option(help="Plot the result to this .png, .pdf or .svg.")]
LabelsPath = Annotated[
    Path | None, typer.Option(help="A table of labels, with a key column such as name or file.")
]
ReportPath = Annotated[Path | None, typer.Option(help="Also write a report to this HTML file.")]


def split_names(values: Iterable[str] | None) -> tuple[str, ...]:
    """Return the names in the `values` of a repeatable option, each a comma-separated list."""
    return tuple(name.strip() for value in values or () for name in value.split(","))


def check_outputs(
    overwrite: bool,
    input_paths: Iterable[Path | str | None],
    *,
    table: Path | None = None,
    plot: Path | None = None,
    other_outputs: Iterable[Path | None] = (),
) -> None:
    """Raise an error for an unusable output path, before any work is done. None is ignored.

    An output must be writable, must differ from `input_paths` and the other outputs, and may exist
    only with `overwrite`. `table` and `plot` must also have a supported suffix.
    """
    from .._utils.output_files import check_output
    from ..tables.writer import check_table_name

    if table is not None:
        check_table_name(table)
    if plot is not None:
        from ..report.plots import check_plot_name

        check_plot_name(plot)

    inputs = [path for path in input_paths if path is not None]
    resolved_outputs = set()
    for path in (table, plot, *other_outputs):
        if path is None:
            continue
        resolved_path = check_output(path, overwrite, inputs).resolve()
        if resolved_path in resolved_outputs:
            raise ValueError(f"{path} is given for two outputs; each needs a separate file")
        resolved_outputs.add(resolved_path)
