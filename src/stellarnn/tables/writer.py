"""Writing of a table in any supported format, such that its text is read back as text."""

import gzip
import re
import shutil
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

import numpy as np
from astropy.io import fits
from astropy.table import Table

from .._utils.optional_dependencies import require_extra
from .._utils.output_files import PathLike, atomic_write
from .file_types import DELIMITED_FILE_TYPES, get_file_type
from .text_cells import is_number

# The types whose cells cannot hold arrays.
FLAT_FILE_TYPES = (*DELIMITED_FILE_TYPES, "ipac")

_SEPARATORS = {"csv": ",", "tsv": "\t", "text": " "}
_GZIP_LEVEL = 6
_MAX_IPAC_NAME_LENGTH = 40
_BYTES_PER_UNICODE_CHARACTER = 4

# Text that would be read as a formula, a comment, a boolean or a missing value, or be stripped.
_AMBIGUOUS_TEXT = re.compile(r"\s|[-=+@'#]|(?i:true|false|n/?a|null|none)$")


def check_table_name(path: PathLike) -> str:
    """Return the file type that `path` names, if a table of that type can be written."""
    file_type = get_file_type(Path(path))
    if file_type == "parquet":
        require_extra("parquet")
        if str(path).lower().endswith(".gz"):
            raise ValueError(f"{path}: Parquet is already compressed; omit the suffix .gz")
    return file_type


@contextmanager
def open_table_output(path: PathLike, overwrite: bool) -> Iterator[Path]:
    """Yield a temporary path as `atomic_write` does, and gzip its file if `path` ends in .gz."""
    with atomic_write(path, overwrite) as temporary_path:
        if temporary_path.suffix.lower() != ".gz":
            yield temporary_path
            return
        uncompressed_path = temporary_path.with_suffix("")
        yield uncompressed_path
        with (
            uncompressed_path.open("rb") as source,
            gzip.open(temporary_path, "wb", _GZIP_LEVEL) as target,
        ):
            shutil.copyfileobj(source, target)


def write_table(table: Table, path: PathLike, overwrite: bool = False) -> None:
    """Write `table` atomically, in the format that the suffix of `path` names."""
    file_type = check_table_name(path)
    with open_table_output(path, overwrite) as temporary_path:
        write_table_as(file_type, table, temporary_path)


def write_table_as(file_type: str, table: Table, path: Path) -> None:
    """Write `table` directly to `path`, in the format `file_type`. `table` is not modified."""
    table = Table(table, copy=False)
    if file_type in FLAT_FILE_TYPES:
        table = _flatten_array_columns(table)

    if file_type == "fits":
        encode_text_columns(table)
        # Astropy advises against names such as [Fe/H], which FITS allows.
        with warnings.catch_warnings(action="ignore", category=fits.verify.VerifyWarning):
            table.write(path, format="fits")
    elif file_type in DELIMITED_FILE_TYPES:
        _escape_text_columns(table)
        _write_text(
            table, path, format="ascii.csv", delimiter=_SEPARATORS[file_type], comment=False
        )
    elif file_type == "ecsv":
        _write_text(table, path, format="ascii.ecsv")
    elif file_type == "ipac":
        _write_text(_rename_for_ipac(table), path, format="ascii.ipac")
    elif file_type == "parquet":
        from .arrow import write_parquet

        write_parquet([table], path)
    else:
        from astropy.io.votable.exceptions import W03

        # W03 only says that Astropy derived an XML ID from a column name.
        with warnings.catch_warnings(action="ignore", category=W03):
            table.write(str(path), format="votable")


def _write_text(table: Table, path: Path, **write_options: object) -> None:
    """Write `table` as UTF-8, whatever the locale. `write_options` go to `Table.write`."""
    with path.open("w", encoding="utf-8", newline="") as file:
        table.write(file, **write_options)


def encode_text_columns(table: Table) -> None:
    """Replace the Unicode columns of `table` by UTF-8 bytes, in place, as FITS requires."""
    for name in table.colnames:
        column = table[name]
        if column.dtype.kind != "U":
            continue
        width = max(column.itemsize // _BYTES_PER_UNICODE_CHARACTER, 1)
        try:
            table[name] = column.astype(f"S{width}")  # fast, but only for ASCII
        except UnicodeEncodeError:
            table[name] = np.strings.encode(np.ma.filled(column, ""), "utf-8")


def _rename_for_ipac(table: Table) -> Table:
    """Return `table` with names of letters, digits and underscores: [Fe/H] becomes Fe_H."""
    names = [
        re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[:_MAX_IPAC_NAME_LENGTH]
        for name in table.colnames
    ]
    if len({name.lower() for name in names if name}) < len(names):
        raise ValueError(
            f"the column names {', '.join(table.colnames)} are not unique in IPAC's syntax; "
            "write ECSV or FITS"
        )
    return Table(list(table.columns.values()), names=names, copy=False)


def _flatten_array_columns(table: Table) -> Table:
    """Return `table` with each column of arrays, x, spread over the columns x_0, x_1 and so on."""
    columns = {}
    for name, column in table.columns.items():
        if column.ndim == 1:
            columns[name] = column
            continue
        for index in range(column.shape[1]):
            columns[f"{name}_{index}"] = column[:, index]
    return Table(columns, copy=False)


def _escape_text_columns(table: Table) -> None:
    """Apply `_escape_text` to the text cells and the column names of `table`, in place."""
    table.convert_bytestring_to_unicode()
    for name in table.colnames:
        if table[name].dtype.kind in "UO":
            cells = np.ma.filled(table[name], "").astype(str)
            distinct_cells, inverse = np.unique(cells, return_inverse=True)
            escaped_cells = np.array([_escape_text(cell) for cell in distinct_cells], str)
            table[name] = escaped_cells[inverse]
    # A number as a column name is a wavelength, and must stay a number.
    names = [name if is_number(name) else _escape_text(name) for name in table.colnames]
    table.rename_columns(table.colnames, names)


def _escape_text(text: str) -> str:
    """Prefix an apostrophe if a spreadsheet, or our reader, would not treat `text` as text."""
    if _AMBIGUOUS_TEXT.match(text) or is_number(text):
        return f"'{text}"
    return text
