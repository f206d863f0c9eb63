"""Grouping of files that name no object into targets, for `join=True`."""

import re
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from ..spectra.container import Spectra
from ..tables.file_types import get_stem
from ..tables.identifiers import is_placeholder
from .column_roles import is_identifier_candidate
from .identities import is_unnamed
from .merge_arms import MergeErrorHandler, group_objects, merge_arms
from .origins import get_origin, set_origin

_LAST_WORD = re.compile(r"[_. -][^_. -]*$")


def merge_files(
    parts: list[Spectra], join: bool, on_error: MergeErrorHandler | None = None
) -> list[Spectra]:
    """Return `parts` with the arms of each target merged. Unnamed ones need `join`.

    `on_error` is as in `merge_arms`.
    """
    if join:
        _assign_targets([part for part in parts if is_unnamed(part)])
    return merge_arms(parts, join, on_error)


def _assign_targets(parts: Sequence[Spectra]) -> None:
    """Give the unnamed `parts` of each target one name and one `Origin.target`, in place.

    These rules are tried in order, until each target's parts are the arms of one spectrum:

    1. All are one target, named after the first file.
    2. The target is the file name without its last word, as in vega_blue and vega_red.
    3. The target is the directory.
    4. The target is the file name, as in blue/hd_1 and red/hd_1.

    Raise `ValueError` if no rule applies, although some of the parts could be arms.
    """
    if not parts:
        return
    paths = [Path(part.meta["file"][0]) for part in parts]
    stems = [get_stem(path) for path in paths]
    directories = [str(path.absolute().parent) for path in paths]
    if _is_directory_per_target(stems, directories):
        _set_targets(parts, directories)
        return

    single_target = [stems[0]] * len(parts)
    prefixes = [_LAST_WORD.sub("", stem) or stem for stem in stems]
    for targets in (single_target, prefixes, directories, stems):
        if _is_consistent_naming(parts, targets):
            _set_targets(parts, targets)
            return
    has_possible_arms = len(group_objects(parts, single_target, join=True)) < len(parts)
    if has_possible_arms:
        raise ValueError(
            "with join, it is unclear which of the files belong to one target; "
            "name them as in vega_blue and vega_red, or give each target a directory"
        )


def _is_directory_per_target(stems: Sequence[str], directories: Sequence[str]) -> bool:
    """Return whether only the `directories` can name the targets, as in star1/spec, star2/spec."""
    return (
        len(set(directories)) > 1
        and all(map(is_placeholder, stems))
        and all(is_identifier_candidate(Path(directory).name) for directory in directories)
    )


def _set_targets(parts: Sequence[Spectra], targets: Sequence[str]) -> None:
    for part, target in zip(parts, targets, strict=True):
        part.meta["name"] = [Path(target).name]
        set_origin(part, replace(get_origin(part), target=target))


def _is_consistent_naming(parts: Sequence[Spectra], targets: Sequence[str]) -> bool:
    """Return whether `targets` joins some of `parts`, and each target gets exactly one spectrum."""
    target_count = len(set(targets))
    joins_parts = target_count < len(parts) or len(parts) == 1
    return joins_parts and len(group_objects(parts, targets, join=True)) == target_count
