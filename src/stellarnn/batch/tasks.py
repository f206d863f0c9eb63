"""The units of work of a run. Each is a function that runs in this process or on a Dask worker.

A task returns the problems with its input as records, and does not raise them.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import cast

from astropy.table import QTable

from ..io.chunks import Chunk, iter_chunks
from ..io.identities import get_identifiers
from ..io.options import ReadOptions
from ..model.predictor import InputData
from ..report.examples import Example
from ..spectra.container import Spectra
from ..spectra.metadata import find_column
from ..tables.concatenate import concatenate_tables
from .arms import ArmFile, find_arm_group, merge_batches
from .inputs import get_batch_path, read_chunk_batches
from .job import ChunkResult, Job, TaskResult
from .problems import Problem


def process_chunk(job: Job, chunk: Chunk) -> TaskResult:
    """Read and predict `chunk`. If it may be one arm of a target, return its spectra instead."""
    path = str(chunk.display_path)
    batches, problems = read_chunk_batches(chunk, job.predictor.input_kind)
    if job.predictor.input_kind == Spectra.input_kind:
        spectra = cast("Sequence[Spectra]", batches)
        group_id = find_arm_group(chunk, spectra, job.predictor)
        if group_id is not None:
            return ArmFile(group_id, path, spectra, problems)
    return _predict_batches(job, batches, problems, path)


def process_stream(job: Job, whole_file: Chunk) -> TaskResult:
    """Process all chunks of a file in one task, with one chunk of input in memory at a time.

    If the file cannot be read up to its checksum, the results of its chunks are discarded.
    """
    builder = _ResultBuilder(job)
    is_verified = True
    try:
        for chunk in iter_chunks(whole_file):
            is_verified = chunk.is_verified
            result = process_chunk(job, chunk)
            if isinstance(result, ArmFile):  # only a file of one chunk can be an arm
                return result
            builder.add_result(result)
    except (ValueError, FileNotFoundError) as error:
        if not is_verified:
            builder = _ResultBuilder(job)
        builder.problems.append(Problem.from_reader(whole_file.display_path, error))
    return builder.build_result()


def process_arm_group(job: Job, arm_files: Sequence[ArmFile], options: ReadOptions) -> ChunkResult:
    """Merge the arms in `arm_files`, and predict the merged spectra."""
    batches = [batch for arm_file in arm_files for batch in arm_file.batches]
    problems = [problem for arm_file in arm_files for problem in arm_file.problems]
    first_path = arm_files[0].path
    if len(batches) == 1:
        return _predict_batches(job, batches, problems, first_path)
    try:
        batches, merge_problems = merge_batches(batches, options)
    except ValueError as error:
        return ChunkResult(problems=[*problems, Problem.from_message(first_path, str(error))])
    return _predict_batches(job, batches, [*problems, *merge_problems], path=None)


def _predict_batches(
    job: Job, batches: Sequence[InputData], read_problems: Sequence[Problem], path: str | None
) -> ChunkResult:
    """Predict each of `batches` separately, so that a failure affects only that batch.

    `path` is the file that problems are attributed to. If None, each batch names its file.
    """
    builder = _ResultBuilder(job)
    builder.problems += read_problems
    for batch in batches:
        batch_path = path or get_batch_path(batch)
        keep = tuple(name for name in job.keep if find_column(batch.meta, name))
        for name in job.keep:
            if name not in keep:
                message = describe_missing_column(batch, name)
                builder.problems.append(Problem.from_message(batch_path, message))
        try:
            builder.add_result(replace(job, keep=keep).predict(batch))
        except ValueError as error:
            # In a file of several batches, the path alone does not identify the failed one.
            prefix = _format_identifier_prefix(batch) if len(batches) > 1 else ""
            builder.problems.append(Problem.from_message(batch_path, f"{prefix}{error}"))
    return builder.build_result()


def describe_missing_column(batch: InputData, name: str) -> str:
    """Return the message for the column `name`, which --keep requests and `batch` lacks."""
    return f"no column {name} for --keep; the columns are {', '.join(batch.meta.colnames)}"


def _format_identifier_prefix(batch: InputData) -> str:
    """Return the start of a message that names the first star of `batch`, if it has a name."""
    identifiers = get_identifiers(batch) if isinstance(batch, Spectra) else ()
    if not identifiers:
        return ""
    if len(identifiers) == 1:
        return f"{identifiers[0]}: "
    return f"{identifiers[0]} and others: "


class _ResultBuilder:
    """Concatenates the results of several predictions into the result of one task."""

    def __init__(self, job: Job) -> None:
        self.problems: list[Problem] = []
        self._tables: list[QTable] = []
        self._examples: list[Example] = []
        self._selector = job.example_selector

    def add_result(self, result: ChunkResult) -> None:
        self.problems += result.problems
        if result.table is not None:
            self._tables.append(result.table)
        if self._selector:
            self._examples = self._selector.prune_examples([*self._examples, *result.examples])

    def build_result(self) -> ChunkResult:
        if not self._tables:
            return ChunkResult(problems=self.problems)
        table = self._tables[0] if len(self._tables) == 1 else concatenate_tables(self._tables)
        return ChunkResult(table, self.problems, self._examples)
