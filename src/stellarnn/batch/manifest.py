"""Describe the run that a directory of parts belongs to, and compare it with a resumed run."""

import json
from collections import defaultdict, deque
from collections.abc import Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import NamedTuple, Self

from .._utils.output_files import atomic_write
from .._utils.version import __version__
from ..io.discovery import InputFile
from ..tables.chunks import CHUNK_BYTES
from .inputs import InputSet
from .job import ChunkKey, Job


class FileState(NamedTuple):
    """The properties of an input file whose change invalidates its parts."""

    path: str  # absolute
    size: int | None  # None if the file does not exist
    mtime_ns: int | None
    is_skipped: bool

    @classmethod
    def from_file(cls, file: InputFile) -> Self:
        path = Path(file.path).resolve()
        if not path.exists():
            return cls(str(path), None, None, bool(file.skip_reason))
        stat = path.stat()
        return cls(str(path), stat.st_size, stat.st_mtime_ns, bool(file.skip_reason))


@dataclass
class Manifest:
    """Everything that determines the content of the parts."""

    settings: dict[str, object]  # messages quote the keys
    files: list[FileState]  # by file index; files that a resumed run adds are appended
    initial_file_count: int
    # The chunks that each group of arms consists of.
    arm_groups: dict[ChunkKey, list[ChunkKey]] = field(default_factory=dict)

    @classmethod
    def from_run(cls, job: Job, inputs: InputSet) -> Self:
        options = inputs.options
        settings: dict[str, object] = {
            "model": job.predictor.fingerprint,
            "unit": [options.wavelength_unit, options.flux_unit],
            "--override-units": options.override_units,
            "format": options.format,
            "column": options.columns,
            "--join": options.join,
            "--keep": list(job.keep),
            "--interval": job.interval,
            "size of chunk": CHUNK_BYTES,
            "version of stellarnn": __version__,
        }
        return cls(settings, list(map(FileState.from_file, inputs.files)), len(inputs.files))

    @classmethod
    def read_file(cls, path: Path) -> Self | None:
        """Return the manifest at `path`, or None if it is missing or corrupted."""
        try:
            content = json.loads(path.read_bytes())
            return cls(
                dict(content["settings"]),
                [FileState(*state) for state in content["files"]],
                int(content["initial_file_count"]),
                {
                    ChunkKey(*key): [ChunkKey(*member) for member in members]
                    for key, members in content["arm_groups"]
                },
            )
        except FileNotFoundError, ValueError, TypeError, KeyError:
            return None

    def write_file(self, path: Path) -> None:
        content = vars(self) | {"arm_groups": list(self.arm_groups.items())}
        with atomic_write(path, overwrite=True) as temporary_path:
            temporary_path.write_text(json.dumps(content))

    def find_file_indices(self, files: Sequence[FileState]) -> list[int]:
        """Return the index of each of `files`. Unknown paths get the next unused indices."""
        indices_by_path = defaultdict[str, deque[int]](deque)  # a path may be given twice
        for index, state in enumerate(self.files):
            indices_by_path[state.path].append(index)
        new_indices = iter(range(len(self.files), len(self.files) + len(files)))
        file_indices = []
        for state in files:
            known_indices = indices_by_path[state.path]
            file_indices.append(known_indices.popleft() if known_indices else next(new_indices))
        return file_indices
