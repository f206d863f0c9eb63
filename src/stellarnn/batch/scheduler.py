"""Split the input files into tasks, and yield the results in input order, in bounded memory."""

from collections import deque
from collections.abc import Callable, Iterable, Iterator
from functools import partial
from itertools import count
from pathlib import Path
from typing import TYPE_CHECKING, NamedTuple

from .._utils.progress import Progress, ignore_progress
from ..io.chunks import Chunk, iter_chunks, iter_members, make_whole_file_chunk
from ..tables.file_types import READABLE_FILE_TYPES, get_suffix
from .arms import ArmFile, ArmSpool
from .executors import Executor, PendingResult
from .inputs import InputSet
from .job import ChunkKey, ChunkResult, TaskResult
from .problems import Problem
from .result_spool import ResultSpool
from .tasks import process_arm_group, process_chunk, process_stream

if TYPE_CHECKING:  # this imports PyArrow, which most runs do not need
    from .parts import PartsDirectory

# A group of arms has the key of its first file, with this number added to the chunk index.
_ARM_GROUP_INDEX_OFFSET = 10**9
# The chunk index of the result that follows the chunks of a file, with any error in splitting it.
_END_OF_FILE_INDEX = -1


class _SubmittedTask(NamedTuple):
    key: ChunkKey
    get_result: PendingResult
    files_done: float  # the progress of the run once this task has finished
    is_verified: bool = True  # as in `Chunk`


class ChunkScheduler:
    """Submits a task to `executor` for each chunk of `inputs`, unless `should_skip(key)`.

    In a resumable run, `parts` assigns the file indices of the keys, and stores the checkpoints.
    """

    def __init__(
        self,
        inputs: InputSet,
        executor: Executor,
        should_skip: Callable[[ChunkKey], bool],
        progress: Progress = ignore_progress,
        parts: PartsDirectory | None = None,
    ) -> None:
        self._inputs = inputs
        self._executor = executor
        self._should_skip = should_skip
        self._progress = progress
        self._parts = parts
        self._keys_by_arm_path: dict[str, list[ChunkKey]] = {}

    def iter_results(self) -> Iterator[tuple[ChunkKey, ChunkResult]]:
        """Yield the result of each chunk in input order, and then that of each group of arms.

        The results of a gzip stream are yielded only after its checksum has been verified.
        """
        with ArmSpool[ChunkKey]() as arm_spool, ResultSpool() as unverified_results:
            for task, result in self._fetch_in_order(self._submit_files()):
                if isinstance(result, ArmFile):
                    arm_spool.add_file(task.key, result)
                    self._keys_by_arm_path.setdefault(result.path, []).append(task.key)
                elif not task.is_verified:
                    unverified_results.add_result(task.key, result)
                    if self._parts:
                        self._parts.write_checkpoint(task.key, result)
                elif task.key.chunk_index != _END_OF_FILE_INDEX:
                    yield task.key, result
                elif result.problems:
                    if self._parts:
                        self._parts.delete_checkpoints(unverified_results.keys)
                    unverified_results.discard_results()
                    yield task.key, result
                else:
                    yield from unverified_results.release_results()
            for task, result in self._fetch_in_order(self._submit_arm_groups(arm_spool)):
                assert isinstance(result, ChunkResult)
                yield task.key, result

    def _fetch_in_order(
        self, tasks: Iterable[_SubmittedTask]
    ) -> Iterator[tuple[_SubmittedTask, TaskResult]]:
        """Yield the results of `tasks`, a lazy iterable that submits each task as it is consumed.

        It is consumed only `max_pending_count` tasks ahead of the results, which bounds the memory.
        """
        pending: deque[_SubmittedTask] = deque()
        for task in tasks:
            pending.append(task)
            if len(pending) > self._executor.max_pending_count:
                yield self._fetch_result(pending.popleft())
        while pending:
            yield self._fetch_result(pending.popleft())

    def _fetch_result(self, task: _SubmittedTask) -> tuple[_SubmittedTask, TaskResult]:
        result = task.get_result()
        self._progress(task.files_done, len(self._inputs.files))
        return task, result

    def _submit_files(self) -> Iterator[_SubmittedTask]:
        files = self._inputs.files
        file_indices = self._parts.file_indices if self._parts else range(len(files))
        # Adding files to a resumed run must not change how its first file is split.
        initial_file_count = self._parts.initial_file_count if self._parts else len(files)
        for files_done, (file_index, file) in enumerate(zip(file_indices, files, strict=True)):
            whole_file = make_whole_file_chunk(file, self._inputs.options)
            is_only_file = initial_file_count == 1 and file_index == 0
            if not is_only_file and _is_gzipped_text(whole_file.path):
                yield from self._submit_stream(file_index, whole_file, files_done)
            else:
                yield from self._submit_members(file_index, whole_file, files_done)

    def _submit_stream(
        self, file_index: int, whole_file: Chunk, files_done: int
    ) -> Iterator[_SubmittedTask]:
        """Submit a gzipped text file as one task.

        Decompression is half of the work. This way it runs on the workers, and a resumed run does
        not repeat it.
        """
        key = ChunkKey(file_index, 0)
        if not self._should_skip(key):
            get_result = self._executor.submit(process_stream, whole_file)
            yield _SubmittedTask(key, get_result, files_done + 1)

    def _submit_members(
        self, file_index: int, whole_file: Chunk, files_done: int
    ) -> Iterator[_SubmittedTask]:
        """Split a file in this process. An error in a member of a zip file affects no other."""
        keys = (ChunkKey(file_index, chunk_index) for chunk_index in count())
        end_key = ChunkKey(file_index, _END_OF_FILE_INDEX)
        try:
            for member in iter_members(whole_file):
                yield from self._submit_chunks(member, keys, end_key, files_done)
        except (ValueError, FileNotFoundError) as error:
            problems = [Problem.from_reader(whole_file.display_path, error)]
            yield _SubmittedTask(end_key, partial(ChunkResult, problems=problems), files_done + 1)

    def _submit_chunks(
        self, member: Chunk, keys: Iterator[ChunkKey], end_key: ChunkKey, files_done: int
    ) -> Iterator[_SubmittedTask]:
        """Submit each chunk of `member` under the next of `keys`, and queue the end of the file."""
        problems = []
        is_verified = True
        try:
            for chunk, key in zip(iter_chunks(member), keys, strict=False):
                is_verified = chunk.is_verified
                if not self._should_skip(key):
                    progress = files_done + chunk.file_chunk.fraction_done
                    yield _SubmittedTask(key, self._submit_chunk(key, chunk), progress, is_verified)
        except (ValueError, FileNotFoundError) as error:
            problems.append(Problem.from_reader(member.display_path, error))
        if problems or not is_verified:
            # The end is queued like a task, so that problems are reported in input order.
            progress = files_done + member.file_chunk.fraction_done
            yield _SubmittedTask(end_key, partial(ChunkResult, problems=problems), progress)

    def _submit_chunk(self, key: ChunkKey, chunk: Chunk) -> PendingResult:
        if self._parts and self._parts.has_checkpoint(key):
            return partial(self._parts.read_checkpoint, key)
        return self._executor.submit(process_chunk, chunk)

    def _iter_arm_groups(
        self, arm_spool: ArmSpool[ChunkKey]
    ) -> Iterator[tuple[ChunkKey, list[ArmFile]]]:
        for first_key, arm_files in arm_spool.iter_groups():
            chunk_index = _ARM_GROUP_INDEX_OFFSET + first_key.chunk_index
            yield ChunkKey(first_key.file_index, chunk_index), arm_files

    def _submit_arm_groups(self, arm_spool: ArmSpool[ChunkKey]) -> Iterator[_SubmittedTask]:
        if self._parts:
            members_by_group = {
                key: [member for file in arm_files for member in self._keys_by_arm_path[file.path]]
                for key, arm_files in self._iter_arm_groups(arm_spool)
            }
            self._parts.update_arm_groups(members_by_group)
        for key, arm_files in self._iter_arm_groups(arm_spool):
            if not self._should_skip(key):
                options = self._inputs.options
                get_result = self._executor.submit(process_arm_group, arm_files, options)
                yield _SubmittedTask(key, get_result, files_done=len(self._inputs.files))


def _is_gzipped_text(path: Path) -> bool:
    if path.suffix.lower() != ".gz":
        return False
    return READABLE_FILE_TYPES.get(get_suffix(path)) not in ("fits", "zip")
