"""Distinct names for the spectra of a file that does not name each of them.

Spectra with the same name would be treated as repeated visits of one star.
"""

from collections import Counter
from collections.abc import Sequence

from ...spectra.container import Spectra
from ..column_roles import is_identifier_candidate
from ..identities import get_identifiers
from ..merge_arms import group_objects, merge_arms


def make_row_names(name: str, row_count: int, first_row: int = 0) -> list[str]:
    """Return "<name> 1", "<name> 2", ... for `row_count` rows, or just `name` for a single one.

    `first_row` is the index of the first row in the file, if the rows are a chunk of it.
    """
    if row_count == 1 and first_row == 0:
        return [name]
    return [f"{name} {row + 1}" for row in range(first_row, first_row + row_count)]


def merge_extensions(batches: Sequence[Spectra], extension_names: Sequence[str]) -> list[Spectra]:
    """Return `batches`, read from the extensions `extension_names`, with each object's arms merged.

    Batches that share a name, but are not arms, get their extension's name appended to it.
    """
    if len(batches) < 2:
        return list(batches)
    if len(set(extension_names)) > 1:
        _append_extension_names(batches, extension_names)
    return merge_arms(batches)


def _append_extension_names(batches: Sequence[Spectra], extension_names: Sequence[str]) -> None:
    """Make the ambiguous names in `batches` distinct, by modifying their `meta` in place."""
    identifiers = [get_identifiers(batch) for batch in batches]
    groups = group_objects(batches, identifiers)
    group_counts = Counter(identifiers[group[0]] for group in groups)
    unmerged_indices = [group[0] for group in groups if len(group) == 1]
    for index in unmerged_indices:
        meta = batches[index].meta
        extension_name = extension_names[index]
        is_ambiguous = group_counts[identifiers[index]] > 1 and meta.colnames == ["name"]
        if is_ambiguous and is_identifier_candidate(extension_name):
            meta["name"] = [
                name if name == extension_name else f"{name} {extension_name}"
                for name in meta["name"]
            ]
