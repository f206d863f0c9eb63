"""Store a run's results as one Parquet file per chunk, so that an interrupted run can be resumed.

The directory holds:

- `part-FILE-CHUNK.parquet`, the results of one chunk;
- `_faults-FILE-CHUNK`, an empty marker next to each part whose chunk had problems;
- `_unverified-FILE-CHUNK.parquet`, a checkpoint: the results of one chunk of a gzip stream whose
  checksum has not been reached yet;
- `_run.json`, the manifest, which describes the run that the parts belong to;
- `_run.lock`, the lock file.

Readers of Parquet directories ignore the names that start with an underscore.

Parts are always deleted before the manifest changes, and new ones appear only afterwards. After an
interruption at any point, all parts therefore belong to the run that the manifest describes.
"""

import re
import shutil
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from astropy.table import QTable, Table
from filelock import FileLock, Timeout

from .._utils.optional_dependencies import require_extra
from .._utils.output_files import PARTIAL_PREFIX, check_output_directory
from ..tables.arrow import from_arrow, read_parquet
from ..tables.concatenate import concatenate_tables
from ..tables.writer import open_table_output, write_table, write_table_as
from .inputs import InputSet
from .job import ChunkKey, ChunkResult, Job
from .manifest import FileState, Manifest
from .problems import Severity

_MANIFEST_NAME = "_run.json"
_LOCK_NAME = "_run.lock"
_RESTART_HINT = "pass --overwrite to start again"
_PART_NAME = "part-{}.parquet"
_MARKER_NAME = "_faults-{}"
_CHECKPOINT_NAME = "_unverified-{}.parquet"
# In the order of deletion, so that an interruption cannot leave a part without its marker.
_CHUNK_FILE_NAMES = _PART_NAME, _MARKER_NAME, _CHECKPOINT_NAME
_KEY_PATTERN = re.compile(r"-(\d+)-(\d+)")


@contextmanager
def open_parts_directory(
    directory: Path, job: Job, inputs: InputSet, overwrite: bool
) -> Iterator[PartsDirectory]:
    """Lock `directory`, and prepare it for the parts of `job` on `inputs`.

    The operating system releases the lock if the process dies. Raises FileExistsError if the
    directory is locked, holds an input or, without `overwrite`, holds the parts of another run.
    """
    require_extra("parquet")
    resolved_directory = directory.resolve()
    if any(Path(path).resolve().parent == resolved_directory for path in inputs.paths):
        raise FileExistsError(f"{directory} holds an input; --parts needs a separate directory")
    check_output_directory(directory, [_MANIFEST_NAME], overwrite=True)
    try:
        lock = FileLock(directory / _LOCK_NAME).acquire(blocking=False)
    except Timeout:
        raise FileExistsError(
            f"another run is writing into {directory}; wait until that run has finished"
        ) from None
    with lock:
        parts = PartsDirectory(directory, Manifest.from_run(job, inputs))
        parts.prepare(overwrite)
        yield parts


class PartsDirectory:
    """The parts in a directory that `open_parts_directory` has locked.

    `file_indices` holds the index that the keys use for each input file, in input order.
    """

    def __init__(self, directory: Path, manifest: Manifest) -> None:
        self.file_indices = list(range(len(manifest.files)))
        self._directory = directory
        self._manifest = manifest
        self._is_started = False  # until then, the parts belong to the run that is overwritten

    @property
    def initial_file_count(self) -> int:
        """The number of input files when the run first started."""
        return self._manifest.initial_file_count

    def prepare(self, overwrite: bool) -> None:
        """Resume the stored run or start a new one. `overwrite` takes effect at the first part."""
        stored = Manifest.read_file(self._directory / _MANIFEST_NAME)
        has_parts = bool(self._list_paths(_PART_NAME))
        has_checkpoints = bool(self._list_paths(_CHECKPOINT_NAME))
        conflict = None if overwrite else self._find_conflict(stored)
        if has_parts and conflict:
            raise FileExistsError(f"{self._directory} holds {conflict}; {_RESTART_HINT}")
        if stored and (has_parts or has_checkpoints) and not (overwrite or conflict):
            self._resume_run(stored)
        elif not has_parts:
            self._start_run()
        for interrupted_write in self._directory.glob(f"{PARTIAL_PREFIX}*"):
            shutil.rmtree(interrupted_write)

    def has_parts(self) -> bool:
        """Return whether this run has a part."""
        return self._is_started and bool(self._list_paths(_PART_NAME))

    def is_complete(self, key: ChunkKey) -> bool:
        """Return whether chunk `key` has a part, and had no problems.

        A chunk with problems is processed again, so that a resumed run reports them too.
        """
        return self._has_file(_PART_NAME, key) and not self._has_file(_MARKER_NAME, key)

    def read_part(self, key: ChunkKey) -> Table:
        return read_parquet(self._get_path(_PART_NAME, key))

    def write_part(self, key: ChunkKey, result: ChunkResult) -> None:
        """Store the table of `result`. The first part replaces the run that is overwritten."""
        part_path = self._get_path(_PART_NAME, key)
        marker_path = self._get_path(_MARKER_NAME, key)
        has_problems = _has_problems(result)
        with open_table_output(part_path, overwrite=True) as temporary_path:
            write_table_as("parquet", result.table, temporary_path)
            if not self._is_started:
                self._start_run()
            # The marker comes first, so that an interruption cannot leave the part without it.
            if has_problems:
                marker_path.touch()
        if not has_problems:
            marker_path.unlink(missing_ok=True)

    def has_checkpoint(self, key: ChunkKey) -> bool:
        return self._has_file(_CHECKPOINT_NAME, key)

    def read_checkpoint(self, key: ChunkKey) -> ChunkResult:
        return ChunkResult(QTable(read_parquet(self._get_path(_CHECKPOINT_NAME, key))))

    def write_checkpoint(self, key: ChunkKey, result: ChunkResult) -> None:
        """Store the unverified `result` for a resumed run, unless it has problems to report."""
        if not self._is_started or result.table is None or result.problems:
            return
        if not self.has_checkpoint(key):
            write_table(result.table, self._get_path(_CHECKPOINT_NAME, key))

    def delete_checkpoints(self, keys: Iterable[ChunkKey]) -> None:
        if self._is_started:
            _delete_files(self._get_path(_CHECKPOINT_NAME, key) for key in keys)

    def delete_all_checkpoints(self) -> None:
        if self._is_started:
            _delete_files(self._list_paths(_CHECKPOINT_NAME))

    def update_arm_groups(self, members_by_group: dict[ChunkKey, list[ChunkKey]]) -> None:
        """Record the current groups of arms, and delete the parts of those that have changed."""
        stored_groups = self._manifest.arm_groups
        self._manifest.arm_groups = members_by_group
        if self._is_started and stored_groups != members_by_group:
            self._delete_chunks(
                key
                for key, members in stored_groups.items()
                if members_by_group.get(key) != members
            )
            self._write_manifest()

    def unify_columns(self) -> None:
        """Give all parts the same columns, since readers take the schema from the first part."""
        import pyarrow.parquet

        paths = self._list_paths(_PART_NAME)
        schemas = map(pyarrow.parquet.read_schema, paths)
        distinct_schemas = {schema.remove_metadata(): schema for schema in schemas}
        if len(distinct_schemas) <= 1:
            return
        empty_tables = [from_arrow(schema.empty_table()) for schema in distinct_schemas.values()]
        all_columns = concatenate_tables(empty_tables)
        for path in paths:
            table = concatenate_tables([all_columns, read_parquet(path)])
            write_table(table, path, overwrite=True)

    def _find_conflict(self, stored: Manifest | None) -> str | None:
        """Describe why this run cannot resume `stored`, or return None if it can.

        An input that has parts must still exist, so that a mistyped command deletes no results.
        """
        if stored is None:
            return f"parts, but {_MANIFEST_NAME} is corrupted, missing or from another version"
        for name, value in self._manifest.settings.items():
            if stored.settings.get(name) != value:
                return f"a run with another {name}"
        files = self._match_files(stored)
        part_keys = set(self._list_keys(_PART_NAME))
        for key in sorted(part_keys):
            for file_index, _ in stored.arm_groups.get(key, [key]):
                if file_index >= len(stored.files):
                    return f"parts that {_MANIFEST_NAME} does not describe"
                if file_index not in files or files[file_index].size is None:
                    path = stored.files[file_index].path
                    return f"a run with another input, {path}, which is now missing"
        return None

    def _match_files(self, stored: Manifest) -> dict[int, FileState]:
        """Return the input files of this run, in input order, by their index in `stored`."""
        files = self._manifest.files
        return dict(zip(stored.find_file_indices(files), files, strict=True))

    def _resume_run(self, stored: Manifest) -> None:
        """Delete the results of the files that have changed, and add new files to `stored`."""
        files = self._match_files(stored)
        stored_files = dict(enumerate(stored.files))
        stale_indices = {
            index for index, state in stored_files.items() if files.get(index) != state
        }
        keys = {key for name in _CHUNK_FILE_NAMES for key in self._list_keys(name)}
        self._delete_chunks(
            key
            for key in keys
            if any(index in stale_indices for index, _ in stored.arm_groups.get(key, [key]))
        )
        stored.files = list((stored_files | files).values())
        self.file_indices = list(files)
        self._manifest = stored
        self._write_manifest()
        self._is_started = True

    def _start_run(self) -> None:
        """Delete the results of any earlier run, and write the manifest."""
        for name in _CHUNK_FILE_NAMES:
            _delete_files(self._list_paths(name))
        self._write_manifest()
        self._is_started = True

    def _write_manifest(self) -> None:
        self._manifest.write_file(self._directory / _MANIFEST_NAME)

    def _delete_chunks(self, keys: Iterable[ChunkKey]) -> None:
        _delete_files(self._get_path(name, key) for key in keys for name in _CHUNK_FILE_NAMES)

    def _has_file(self, name_template: str, key: ChunkKey) -> bool:
        return self._is_started and self._get_path(name_template, key).exists()

    def _list_paths(self, name_template: str) -> list[Path]:
        return sorted(self._directory.glob(name_template.format("*")))

    def _list_keys(self, name_template: str) -> list[ChunkKey]:
        matches = (_KEY_PATTERN.search(path.name) for path in self._list_paths(name_template))
        return [ChunkKey(int(match[1]), int(match[2])) for match in matches if match]

    def _get_path(self, name_template: str, key: ChunkKey) -> Path:
        return self._directory / name_template.format(_format_key(key))


def _has_problems(result: ChunkResult) -> bool:
    return any(problem.severity is not Severity.MERGED for problem in result.problems)


def _delete_files(paths: Iterable[Path]) -> None:
    for path in paths:
        path.unlink(missing_ok=True)


def _format_key(key: ChunkKey) -> str:
    """Pad the indices with zeros, so that the file names sort in input order."""
    return f"{key.file_index:07d}-{key.chunk_index:06d}"
