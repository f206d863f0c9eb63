"""VOTable and IPAC tables, read by Astropy and adjusted for how archives write them."""

from collections.abc import Iterable, Iterator
from typing import IO, TYPE_CHECKING

from astropy.io import ascii
from astropy.table import Table

from .errors import translate_parser_errors

if TYPE_CHECKING:
    from astropy.io.votable.tree import Param, Resource, TableElement


def read_votables(stream: IO[bytes]) -> list[Table]:
    """Return every table in `stream`, with its own and inherited PARAM values in `meta`."""
    from astropy.io import votable  # slow to import, and rarely needed

    try:
        with translate_parser_errors():
            document = votable.parse(stream, verify="ignore")
    except votable.exceptions.E19:
        raise ValueError(
            "the file is XML, but not a VOTable; an archive may have sent an error page"
        ) from None
    return [
        table
        for resource in document.resources
        for table in _iter_resource_tables(resource, list(document.params))
    ]


def _iter_resource_tables(resource: Resource, inherited_params: list[Param]) -> Iterator[Table]:
    """Yield the tables of `resource` and of the resources nested in it."""
    params = [*inherited_params, *resource.params]
    for element in resource.tables:
        yield convert_table_element(element, params)
    for nested_resource in resource.resources:
        yield from _iter_resource_tables(nested_resource, params)


def convert_table_element(element: TableElement, inherited_params: Iterable[Param] = ()) -> Table:
    """Return `element` as a table, with its PARAM values in `meta` and a string dtype for text."""
    with translate_parser_errors():
        table = element.to_table(use_names_over_ids=True)
    for param in (*inherited_params, *element.params):
        table.meta[param.name] = param.value
    for name, field in zip(table.colnames, element.fields, strict=True):
        if field.datatype in ("char", "unicodeChar") and table[name].dtype.kind == "O":
            table[name] = table[name].astype(str)
    return table


def is_ipac(lines: list[str]) -> bool:
    """Return whether `lines` have IPAC's header. Other text may have the suffix .tbl too."""
    return any(line.startswith("|") for line in lines)


def parse_ipac(lines: list[str]) -> Table:
    """Return the IPAC table in `lines`, with the values of its keywords in `meta`.

    Lines above the header that lack the leading backslash, as in CASSIS's files, are ignored.
    """
    header_start = next(index for index, line in enumerate(lines) if line.startswith("|"))
    keyword_lines = [line for line in lines[:header_start] if line.startswith("\\")]
    with translate_parser_errors():
        table = ascii.read(keyword_lines + lines[header_start:], format="ipac", guess=False)
    keywords = table.meta.get("keywords", {})
    table.meta = {name: entry["value"] for name, entry in keywords.items()}
    return table
