"""The evidence that two spectra with the same main identifier are of one object."""

import enum
import re
from collections.abc import Hashable, Mapping
from pathlib import Path
from typing import NamedTuple

from ..spectra.container import Spectra
from ..spectra.metadata import Origin
from ..tables.column_names import compact_name
from ..tables.file_types import get_stem
from ..tables.identifiers import find_main_identifier, is_object_identifier, is_placeholder
from .column_roles import is_identifier_candidate
from .origins import get_origin
from .positions import MAX_SEPARATION_ARCSEC, Position, compute_separation, find_row_positions

# With `join`, the limit allows for headers that hold the pointing of the telescope.
_MAX_JOINED_SEPARATION_ARCSEC = 60

# A small or negative number, or a numbered slit, which other files reuse for other objects.
_LOCAL_NUMBER = re.compile(r"-\d+|0*\d{1,2}|(slit|ap|aperture|fib(er|re)|row)[ _-]?\d+", re.I)
# The name of an extension that holds one of several objects.
_SLIT_EXTENSION = re.compile(r"slit|obj|star|source|src|target|fib(er|re)|aper", re.I)


class Scope(enum.Enum):
    """Where the main identifier of a spectrum distinguishes objects."""

    NONE = enum.auto()  # a placeholder, or the name of the file
    FILE = enum.auto()  # a small number, or the name of an extension
    GLOBAL = enum.auto()


class Identity(NamedTuple):
    """All that a file states about the object of one spectrum."""

    scope: Scope
    other_names: Mapping[str, str]  # by column or keyword, in compact form, without placeholders
    position: Position | None
    origin: Origin


def get_identifiers(spectra: Spectra) -> tuple[Hashable, ...]:
    """Return the main identifier of each row, or () if `spectra` have none other than the file."""
    key = find_main_identifier(spectra.meta.colnames)
    if key in (None, "file"):
        return ()
    return tuple(spectra.meta[key].tolist())


def is_unnamed(part: Spectra) -> bool:
    """Return whether `part` is one spectrum that is named by a placeholder or after its file."""
    return len(part) == 1 and _find_unnamed_rows(part)[0]


def build_identities(part: Spectra) -> list[Identity]:
    """Return the identity of each row of `part`."""
    origin = get_origin(part)
    meta = part.meta
    is_row_unnamed = _find_unnamed_rows(part)
    main_column = find_main_identifier(meta.colnames)
    other_columns = {
        name.lower(): meta[name].tolist()
        for name in meta.colnames
        if name != main_column and is_object_identifier(name)
    }
    main_names = map(str, get_identifiers(part))
    is_file_name = main_column is not None and "file" in main_column.lower()
    # One small number shows that the column counts the rows, however large the others are.
    is_local = any(_LOCAL_NUMBER.fullmatch(name) or name == origin.extension for name in main_names)

    identities = []
    for row, position in enumerate(find_row_positions(meta) or [None] * len(part)):
        scope = Scope.FILE if is_local else Scope.GLOBAL
        if is_file_name or is_row_unnamed[row]:
            scope = Scope.NONE
        names = {column: str(values[row]) for column, values in other_columns.items()}
        other_names = {
            key: compact_name(name)
            for key, name in (names | dict(origin.object_names)).items()
            if not is_placeholder(name)
        }
        identities.append(Identity(scope, other_names, position or origin.position, origin))
    return identities


def _find_unnamed_rows(part: Spectra) -> list[bool]:
    """Return, for each row of `part`, whether its main identifier is missing or a default name.

    Readers generate only the column "name". A value in any other column of object identifiers is
    stated by the file, even if it equals the file's stem.
    """
    names = [str(identifier) for identifier in get_identifiers(part)]
    if not names:
        return [True] * len(part)
    default_names = _list_default_names(part)
    stated_names = {
        str(value)
        for column in part.meta.colnames
        if column != "name" and is_object_identifier(column)
        for value in part.meta[column].tolist()
    }
    return [_is_default_name(name, () if name in stated_names else default_names) for name in names]


def _list_default_names(part: Spectra) -> tuple[str, ...]:
    """Return the names that a reader gives to the rows of `part` if the file names no object."""
    origin = get_origin(part)
    if "file" not in part.meta.colnames or not len(part):
        return origin.default_names
    # A file from `Spectra.write` stores the names that were derived from the original files.
    original_path = str(part.meta["file"][0])
    if original_path == origin.path:
        return origin.default_names
    return (*origin.default_names, get_stem(Path(original_path)))


def _is_default_name(name: str, default_names: tuple[str, ...]) -> bool:
    """Return whether `name` is a placeholder, or one of `default_names` with any suffix word."""
    return is_placeholder(name) or name in default_names or name.rpartition(" ")[0] in default_names


def is_same_object(first: Identity, second: Identity, join: bool = False) -> bool:
    """Return whether two spectra with the same main identifier are of one object.

    No other identifier and no position may disagree. Unless `join` is true, an identifier that is
    not global also needs other evidence.
    """
    has_positions = False
    if first.position and second.position:
        max_separation = _MAX_JOINED_SEPARATION_ARCSEC if join else MAX_SEPARATION_ARCSEC
        if compute_separation(first.position, second.position) > max_separation:
            return False
        has_positions = True
    if _has_conflict(first.other_names, second.other_names):
        return False
    is_same_file = first.origin.path == second.origin.path
    if is_same_file and _are_different_slits(first.origin, second.origin):
        return False

    scopes = first.scope, second.scope
    if join or scopes == (Scope.GLOBAL, Scope.GLOBAL):
        return True
    if Scope.NONE in scopes:
        # Extensions that are not named after objects, such as BLUE and RED, are named after arms.
        return is_same_file and (has_positions or first.origin.extension != second.origin.extension)
    has_shared_name = any(
        key in second.other_names and not _LOCAL_NUMBER.fullmatch(name)
        for key, name in first.other_names.items()
    )
    return is_same_file or has_positions or has_shared_name


def _has_conflict(first: Mapping[str, str], second: Mapping[str, str]) -> bool:
    return any(second.get(key, name) != name for key, name in first.items())


def _are_different_slits(first: Origin, second: Origin) -> bool:
    """Return whether two extensions of one file have different slit numbers, in cards or names."""
    if _has_conflict(first.slit_names, second.slit_names):
        return True
    if not (_SLIT_EXTENSION.search(first.extension) and _SLIT_EXTENSION.search(second.extension)):
        return False
    return _get_slit_label(first.extension) != _get_slit_label(second.extension)


def _get_slit_label(extension: str) -> list[str]:
    """Return the words of the name `extension` that do not name an arm: SLIT1 for SLIT1_BLUE."""
    return [
        word
        for word in re.split(r"[ _.-]", extension)
        if word.isdigit() or is_identifier_candidate(word)
    ]
