"""Print tables to stdout, and errors and progress bars to stderr."""

import enum
import sys
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager

from .._utils.formatting import format_cell, sanitize_text
from .._utils.progress import Progress, ignore_progress


class ExitStatus(enum.IntEnum):
    """The exit statuses of the command. Shells report a signal as 128 plus its number."""

    SUCCESS = 0
    PARTIAL_SUCCESS = 1  # some files or rows were bad, and the others were processed
    FAILURE = 2  # bad input or usage
    INTERRUPTED = 130  # SIGINT
    BROKEN_PIPE = 141  # SIGPIPE


def print_error(message: object) -> None:
    """Print `message` as one line on stderr, without control characters."""
    print(f"stellarnn: {sanitize_text(message)}", file=sys.stderr)


def format_count(count: int, noun: str) -> str:
    """Return `count` and the regular `noun` in agreement, as in "1 file" or "2 files"."""
    return f"1 {noun}" if count == 1 else f"{count:,} {noun}s"


def print_table(
    title: str,
    column_names: Sequence[str],
    formats: Sequence[str],
    rows: Iterable[Iterable[object]],
) -> None:
    """Print a table, with one format specification in `formats` for each column.

    Columns with the format "s" are aligned left, and the others right. NaN is shown as a dash.
    """
    formatted_rows = [
        [format_cell(value, spec) for value, spec in zip(row, formats, strict=True)] for row in rows
    ]
    widths = [max(map(len, column)) for column in zip(column_names, *formatted_rows, strict=True)]
    rule = ["-" * width for width in widths]
    print(f"\n{title}".rstrip())
    for cells in (column_names, rule, *formatted_rows):
        aligned_cells = [
            cell.ljust(width) if spec == "s" else cell.rjust(width)
            for cell, width, spec in zip(cells, widths, formats, strict=True)
        ]
        print("  ".join(aligned_cells).rstrip())


@contextmanager
def show_progress(description: str) -> Iterator[Progress]:
    """Yield a callback that updates a progress bar, which is shown only if stderr is a terminal."""
    if not sys.stderr.isatty():
        yield ignore_progress
        return
    import rich.console
    import rich.progress

    console = rich.console.Console(stderr=True)
    with rich.progress.Progress(console=console, transient=True, redirect_stdout=False) as bar:
        task_id = bar.add_task(description, total=None)

        def update_bar(done: float, total: float) -> None:
            bar.update(task_id, completed=done, total=total)

        yield update_bar
