"""Gaia XP spectra from tables in memory, such as the result of astroquery's `Gaia.load_data`.

That result maps the name of each downloaded file to a list of its tables: VOTable elements for the
format "votable", and Astropy tables for the others. The data structure RAW has one table with a
star per row. INDIVIDUAL has a file per star, and COMBINED has a table per star. In those two,
XP_SAMPLED has a sample per row, and its source_id may be only a PARAM or a header card.
"""

import os
import re
from collections.abc import Mapping, Sequence
from typing import Any

from astropy.table import Table

from ..spectra.container import Spectra, concatenate_spectra
from ..spectra.metadata import as_table
from ..tables.astropy_formats import convert_table_element
from ..tables.table_file import FileChunk
from .discovery import get_skip_reason
from .formats import gaia, gaia_coefficients
from .spectrum_file import SpectrumFile

_COEFFICIENT_COLUMNS = ("source_id", "bp_coefficients", "rp_coefficients")
_MAX_EXACT_FLOAT_INTEGER = 2**53
_SOURCE_ID_IN_FILE_NAME = re.compile(r"Gaia[ _]E?DR\d\w*?[ _](?P<source_id>\d+)\.")


def convert_gaia_tables(tables: Any) -> Spectra:
    """Return the spectra in one table, a list of tables, or a mapping of file names to either."""
    if isinstance(tables, str | os.PathLike):
        raise TypeError("from_gaia takes a table; give a file to stellarnn.read")
    if isinstance(tables, Mapping) and all(map(_is_table_group, tables.values())):
        return _convert_files(tables)
    if _is_table_group(tables):
        return _concatenate_releases([_convert_table(table) for table in _list_tables(tables)])
    return _convert_table(as_table(tables))


def _is_table(value: object) -> bool:
    """Return whether `value` is an Astropy table or a VOTable element."""
    return isinstance(value, Table) or hasattr(value, "to_table")


def _is_table_group(value: object) -> bool:
    """Return whether `value` is a table or a non-empty list of tables."""
    if isinstance(value, list | tuple):
        return bool(value) and all(map(_is_table, value))
    return _is_table(value)


def _list_tables(group: Any) -> list[Table]:
    items = group if isinstance(group, list | tuple) else [group]
    return [item if isinstance(item, Table) else convert_table_element(item) for item in items]


def _convert_files(files: Mapping[str, Any]) -> Spectra:
    """Return the spectra in `files`, without Gaia's other products, as in a directory."""
    batches = []
    for file_name, group in files.items():
        if get_skip_reason(file_name, any_suffix=True, sibling_names=files):
            continue
        for table in _list_tables(group):
            try:
                spectra = _convert_table(table, file_name)
            except ValueError as error:
                raise ValueError(f"{file_name}: {error}") from None
            spectra.add_file_column(file_name)
            batches.append(spectra)
    if not batches:
        raise ValueError(
            f"none of the {len(files)} files holds XP spectra; call Gaia.load_data with "
            'retrieval_type="XP_CONTINUOUS", for sources with has_xp_continuous'
        )
    return _concatenate_releases(batches)


def _concatenate_releases(batches: Sequence[Spectra]) -> Spectra:
    """Concatenate `batches`, or raise `ValueError` if their data releases differ."""
    if len({len(spectra.wavelength) for spectra in batches}) > 1:
        raise ValueError("the tables mix Gaia DR3 and DR4; convert them separately")
    return concatenate_spectra(batches)


def _convert_table(table: Table, file_name: str = "") -> Spectra:
    """Return the spectra in `table`, which has the columns of XP_CONTINUOUS or XP_SAMPLED."""
    source = _make_source(table)
    if not source.columns.find("source_id") and source.columns.find("wavelength"):
        source = _make_source(_add_source_id(source, file_name))
    columns = source.columns
    source_id_column = columns.find("source_id")
    if source_id_column:
        source_ids = columns.table[source_id_column]
        if source_ids.dtype.kind == "f" and (source_ids > _MAX_EXACT_FLOAT_INTEGER).any():
            raise ValueError(
                "source_id holds floats, which lose its last digits; read it as integers"
            )

    missing = [name for name in _COEFFICIENT_COLUMNS if not columns.find(name)]
    if not missing:
        return gaia_coefficients.sample_table(columns)
    if gaia.identify(source):
        return concatenate_spectra(gaia.load(source))
    raise ValueError(
        f"the table needs the XP_CONTINUOUS columns {', '.join(missing)}, "
        "or source_id and the flux of XP_SAMPLED"
    )


def _make_source(table: Table) -> SpectrumFile:
    """Return a file whose content is `table`. Its path is never opened."""
    return SpectrumFile("the table", chunk=FileChunk(read_table=lambda _: table))


def _add_source_id(source: SpectrumFile, file_name: str) -> Table:
    """Return the table of `source`, with the source_id that its header or `file_name` states."""
    table = Table(source.columns.table, copy=False)
    source_id = source.get_identifiers().get("source_id")
    if source_id is None and (match := _SOURCE_ID_IN_FILE_NAME.search(file_name)):
        source_id = int(match["source_id"])
    if source_id is not None:
        table["source_id"] = source_id
    return table
