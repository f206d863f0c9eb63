"""Format the tables of results and of scores for the terminal."""

from typing import TYPE_CHECKING, Any

from .._utils.flags import Flag
from .._utils.formatting import format_cell, format_with_error
from .terminal import print_table

if TYPE_CHECKING:
    from astropy.table import Table

_ALIGNMENT_SAMPLE_SIZE = 9  # the number of cells that determine the alignment of a column
# The other columns of a table of scores hold fractions.
_SCORE_FORMATS = {
    "target": "s",
    "label": "s",
    "error": ".3g",
    "bias": ".2g",
    "count": ",d",
    "unit": "s",
}


def print_results(table: Table) -> None:
    """Print a table from `Predictor.predict`, with values as "value ± error" and named flags."""
    error_columns = {f"{name}_error" for name in table.colnames}
    columns = dict(
        _format_column(table, name) for name in table.colnames if name not in error_columns
    )
    has_identifiers = "name" in columns or "source_id" in columns
    if has_identifiers and len(set(columns.get("file", ()))) == 1:
        del columns["file"]
    formats = ["" if _is_right_aligned(title, cells) else "s" for title, cells in columns.items()]
    print_table("", list(columns), formats, zip(*columns.values(), strict=True))


def print_scores(table: Table) -> None:
    """Print a table from `Model.evaluate`."""
    formats = [_SCORE_FORMATS.get(name, ".0%") for name in table.colnames]
    # A class label may be a number, which the format "s" does not accept.
    columns = [
        table[name].astype(str).tolist() if name == "label" else table[name].tolist()
        for name in table.colnames
    ]
    titles = [name.title() for name in table.colnames]
    print_table("", titles, formats, zip(*columns, strict=True))


def _format_column(table: Table, name: str) -> tuple[str, list[str]]:
    """Return the title and the formatted cells of the column `name`."""
    values = _get_values(table, name)
    if f"{name}_error" in table.colnames:
        errors = _get_values(table, f"{name}_error")
        unit = getattr(table[name], "unit", None)
        title = f"{name} ({unit})" if unit else name
        return title, list(map(format_with_error, values, errors, strict=True))
    if name == "flags":
        return name, [Flag(flags).name or "" for flags in values]
    if name == "probability":
        return name, [format_cell(value, ".2f") for value in values]
    if name.endswith(("_low", "_high")) and all(isinstance(value, float) for value in values):
        return name, [format_cell(value, ".4g") for value in values]
    return name, ["-" if value is None else str(value) for value in values]


def _get_values(table: Table, name: str) -> list[Any]:
    """Return the column `name` without its unit, and with None for masked values."""
    column = table[name]
    return getattr(column, "value", column).tolist()


def _is_right_aligned(title: str, cells: list[str]) -> bool:
    return title == "probability" or any("±" in cell for cell in cells[:_ALIGNMENT_SAMPLE_SIZE])
