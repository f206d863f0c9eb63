"""Group the files that hold the arms of one target, so that they are merged before prediction.

The other arms of a target may be in any later file. A file that may be an arm is therefore read,
held back until all files have been read, and only then merged and predicted.
"""

import hashlib
import pickle
import tempfile
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass
from functools import cached_property
from typing import IO

from ..io.chunks import Chunk
from ..io.identities import get_identifiers, is_unnamed
from ..io.options import ReadOptions
from ..io.origins import pop_merge_descriptions
from ..io.target_names import merge_files
from ..model.predictor import Predictor
from ..spectra.container import Spectra
from .problems import Problem, Severity

_UNNAMED_GROUP_ID = b""


@dataclass(frozen=True)
class ArmFile:
    """The content of a file that is held back."""

    group_id: bytes  # equal for the files that are merged
    path: str
    batches: Sequence[Spectra]
    problems: Sequence[Problem]  # from reading the file


def merge_batches(
    batches: list[Spectra], options: ReadOptions
) -> tuple[list[Spectra], list[Problem]]:
    """Return `batches` with the arms of each target merged; unnamed ones need `options.join`.

    Also return a notice for each merge, and an error for each target that is omitted because its
    arms cannot be merged.
    """
    errors: list[Problem] = []

    def add_error(path: str, message: str) -> None:
        errors.append(Problem.from_message(path, message))

    merged_batches = merge_files(batches, options.join, add_error)
    return merged_batches, [*errors, *list_file_merges(merged_batches)]


def list_file_merges(batches: Sequence[Spectra]) -> list[Problem]:
    """Return a notice for each merge that produced `batches` and has not been reported yet."""
    return [
        Problem(path, None, Severity.MERGED, description)
        for description, path in pop_merge_descriptions(batches).items()
    ]


def find_arm_group(chunk: Chunk, batches: Sequence[Spectra], predictor: Predictor) -> bytes | None:
    """Return the ID of the group that `chunk` belongs to, or None to predict its `batches` now.

    Without the option `join`, only a file that names its targets and that `predictor` cannot use
    by itself is grouped. The chunks of a large file are never grouped.
    """
    if not batches or not chunk.is_small_file:
        return None
    is_join_requested = chunk.options.join
    if not is_join_requested and not all(_is_too_narrow(batch, predictor) for batch in batches):
        return None
    if all(map(is_unnamed, batches)):
        return _UNNAMED_GROUP_ID if is_join_requested else None
    identifiers = {str(identifier) for batch in batches for identifier in get_identifiers(batch)}
    # Unlike hash(), a digest is the same in every worker process.
    return hashlib.sha256("\n".join(sorted(identifiers)).encode()).digest()


def _is_too_narrow(batch: Spectra, predictor: Predictor) -> bool:
    try:
        return not predictor.is_covered_by(batch)
    except ValueError:  # other arms would not help, and the prediction reports the error
        return False


class ArmSpool[Key](AbstractContextManager["ArmSpool[Key]"]):
    """Stores the files that are held back in a temporary file, which bounds the memory."""

    def __init__(self) -> None:
        self._first_keys: dict[bytes, Key] = {}
        self._offsets = defaultdict[bytes, list[int]](list)
        self._end_offset = 0

    @cached_property
    def _file(self) -> IO[bytes]:
        return tempfile.TemporaryFile()

    def add_file(self, key: Key, arm_file: ArmFile) -> None:
        """Store `arm_file`. A group is identified by the `key` of its first file."""
        self._first_keys.setdefault(arm_file.group_id, key)
        self._offsets[arm_file.group_id].append(self._end_offset)
        self._file.seek(self._end_offset)
        pickle.dump(arm_file, self._file, pickle.HIGHEST_PROTOCOL)
        self._end_offset = self._file.tell()

    def iter_groups(self) -> Iterator[tuple[Key, list[ArmFile]]]:
        """Yield the key and the files of each group, in the order of the groups' first files."""
        for group_id, key in self._first_keys.items():
            yield key, [self._load_file(offset) for offset in self._offsets[group_id]]

    def _load_file(self, offset: int) -> ArmFile:
        self._file.seek(offset)
        return pickle.load(self._file)  # safe: only this object writes to the unnamed file

    def __exit__(self, *exception_info: object) -> None:
        if self._offsets:
            self._file.close()
