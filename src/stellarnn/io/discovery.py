"""Listing of the input files in directories, and of the reasons to skip some of them."""

import os
import re
from collections.abc import Container, Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from .._utils.output_files import PathLike
from ..tables.file_types import READABLE_FILE_TYPES, get_suffix

type Paths = PathLike | Iterable[PathLike]

# The files that accompany spectra: a pattern for the name in lower case, and the reason to skip.
_SKIP_REASONS = {
    r"\..*|__macosx": "the file is hidden",
    r"_?(md5|sha\d*|check)sums?\b.*": "the file holds checksums",
    r"(readme|licen[cs]e|catalog)(\.\w+)*": "the file describes the other files",
    r".*_(sampling|metadata)\.\w+": "the file describes a file of spectra",
    r"(epoch_[a-z_]+|mcmc_[a-z]+|rvs)[-_](gaia|raw|combined).*": (
        "the file is a Gaia product other than XP spectra"
    ),
}


class InputFile(NamedTuple):
    """A file that the caller named, or that was found in a directory."""

    path: str  # not a Path, which takes several times the memory; there may be millions of files
    in_directory: bool = False
    skip_reason: str = ""  # empty if the file is to be read


def get_skip_reason(name: str, any_suffix: bool, sibling_names: Container[str]) -> str:
    """Return why the file `name` is skipped, or "" if it may hold spectra.

    `sibling_names` are the names in the same directory or zip file. `any_suffix` accepts files
    with an unknown suffix.
    """
    # Gaia's archive has coefficients for every star that it has samples for.
    if name.startswith("XP_SAMPLED") and name.replace("SAMPLED", "CONTINUOUS", 1) in sibling_names:
        return "the same stars are read from XP_CONTINUOUS"
    for pattern, reason in _SKIP_REASONS.items():
        if re.fullmatch(pattern, name.lower()):
            return reason
    if not any_suffix and get_suffix(Path(name)) not in READABLE_FILE_TYPES:
        return "the suffix is unknown"
    return ""


def list_files(paths: Paths, any_suffix: bool = False) -> list[InputFile]:
    """Return `paths` in order, with each directory replaced by the files below it, sorted.

    `any_suffix` is as in `get_skip_reason`. A file that `paths` names directly is never skipped.
    """
    if isinstance(paths, str | os.PathLike):
        paths = [paths]
    if not isinstance(paths, Iterable):
        raise TypeError(f"path must be a file, a directory or a list of these, not {paths!r}")
    files = []
    for item in paths:
        path = Path(item).expanduser()
        if not path.is_dir():
            files.append(InputFile(str(path)))
            continue
        directory_files = list(_walk_directory(path, any_suffix, visited=set()))
        if all(file.skip_reason for file in directory_files):
            suffixes = " ".join(READABLE_FILE_TYPES)
            raise ValueError(f"{path}: the directory holds no spectra (known suffixes: {suffixes})")
        files += directory_files
    if not files:
        raise ValueError("no files were given: the list of paths is empty")
    return files


def _walk_directory(directory: Path, any_suffix: bool, visited: set[Path]) -> Iterator[InputFile]:
    """Yield the files below `directory`. Links are followed, except to `visited` directories."""
    visited.add(directory.resolve())
    try:
        entries = sorted(os.scandir(directory), key=lambda entry: entry.name)
    except OSError as error:
        reason = f"the directory cannot be listed ({error.strerror})"
        yield InputFile(str(directory), in_directory=True, skip_reason=reason)
        return

    names = {entry.name for entry in entries}
    for entry in entries:
        path = directory / entry.name
        if entry.is_dir() and not entry.name.startswith("."):
            if path.resolve() not in visited:
                yield from _walk_directory(path, any_suffix, visited)
                continue
            reason = "the link leads to a directory that was listed already"
        else:
            reason = get_skip_reason(entry.name, any_suffix, names)
            # A broken link is not skipped, so that reading it reports the missing file.
            if not reason and not entry.is_file() and path.exists():
                reason = "the path is not a regular file"
        yield InputFile(str(path), in_directory=True, skip_reason=reason)
