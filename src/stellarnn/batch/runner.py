"""Run a predictor on input files, and feed the output and the report from the same results."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from typing import TYPE_CHECKING, cast

from astropy.table import QTable

from .._utils.progress import Progress, ignore_progress
from ..io.label_files import join_labels
from ..model.model import Model
from ..model.predictor import InputData, Prediction, RejectedInputError
from ..spectra.metadata import find_column
from ..tables.concatenate import concatenate_tables
from .executors import ClusterOptions, open_executor
from .inputs import InputSet, get_batch_path
from .job import ChunkKey, ChunkResult, Job
from .problems import NoUsableInputError, Problem
from .scheduler import ChunkScheduler
from .tasks import describe_missing_column

if TYPE_CHECKING:  # these import Matplotlib and PyArrow, which most runs do not need
    from ..report.base import Report
    from .parts import PartsDirectory


@dataclass(frozen=True)
class BatchRunner:
    """Runs `job` on `inputs`. Each file is read once, and each spectrum is predicted once.

    Problems with files go to `inputs.log`, and all results are added to `report` if there is one.
    Every method raises NoUsableInputError if no file gives a result, and calls
    `progress(done, total)` with the number of files or, while a model is trained, of steps.

    If the predictor `needs_all_spectra`, all files are loaded into memory, `cluster` is unused,
    and `write_parts` is not supported.
    """

    job: Job
    inputs: InputSet
    cluster: ClusterOptions = ClusterOptions()
    report: Report | None = None

    def iter_tables(self, progress: Progress = ignore_progress) -> Generator[QTable]:
        """Yield the result table of each chunk, in input order."""
        with closing(self._iter_results(progress)) as results:
            for _, result in results:
                yield result.table

    def write_parts(
        self, directory: Path, overwrite: bool, progress: Progress = ignore_progress
    ) -> None:
        """Write the result of each chunk into `directory`, resuming an earlier run if possible."""
        from .parts import open_parts_directory

        with open_parts_directory(directory, self.job, self.inputs, overwrite) as parts:
            if self.report:  # checkpoints hold no examples
                parts.delete_all_checkpoints()
            with closing(self._iter_results(progress, parts)) as results:
                for key, result in results:
                    if not parts.is_complete(key):
                        parts.write_part(key, result)
            parts.unify_columns()

    def evaluate(
        self, labels_path: Path | None = None, progress: Progress = ignore_progress
    ) -> QTable:
        """Return the scores of the results against the labels in the files or in `labels_path`.

        All files are loaded into memory, and their named arms are always merged.
        """
        from ..model.metrics import compute_scores

        predictions, batches = self._predict_in_memory(progress)
        results = concatenate_tables([prediction.table for prediction in predictions])
        labels = concatenate_tables([batch.meta for batch in batches])
        if labels_path:
            labels = join_labels(labels, labels_path)
        model = self.job.predictor
        if not isinstance(model, Model):  # all models of one predictor have the same targets
            model = predictions[0].get_row_source(0).model
        assert isinstance(model, Model)
        return compute_scores(model, results, labels)

    def _iter_results(
        self, progress: Progress, parts: PartsDirectory | None = None
    ) -> Generator[tuple[ChunkKey, ChunkResult]]:
        """Log each chunk's problems. Add each result with a table to the report, and yield it."""
        has_results = False
        # Closing the generator shuts down the cluster as soon as the caller is interrupted.
        with closing(self._compute_results(progress, parts)) as results:
            for key, result in results:
                self.inputs.log.add_problems(result.problems)
                if result.table is None:
                    continue
                has_results = True
                if self.report:
                    self.report.add_results(result.table, result.examples)
                yield key, result
        if parts:
            parts.delete_all_checkpoints()
        if not has_results and not (parts and parts.has_parts()):
            raise NoUsableInputError

    def _compute_results(
        self, progress: Progress, parts: PartsDirectory | None
    ) -> Generator[tuple[ChunkKey, ChunkResult]]:
        """Yield the result of each chunk, except those that are reused from `parts`."""
        job = replace(self.job, example_selector=self.report.selector if self.report else None)
        if job.predictor.needs_all_spectra:
            result, _ = self._predict_together(lambda data: job.predict(data, progress))
            yield ChunkKey(0, 0), result
            return

        def should_skip(key: ChunkKey) -> bool:
            return parts is not None and self._try_reuse_part(parts, key)

        with open_executor(job, self.cluster) as executor:
            scheduler = ChunkScheduler(self.inputs, executor, should_skip, progress, parts)
            yield from scheduler.iter_results()

    def _try_reuse_part(self, parts: PartsDirectory, key: ChunkKey) -> bool:
        """Use the stored result of chunk `key`, or return False if the chunk must be processed.

        A resumed run reports on all chunks, as an uninterrupted one does. Parts hold no spectra,
        so the few finished chunks whose spectra the report plots are processed again.
        """
        if not parts.is_complete(key):
            return False
        if self.report:
            stored_results = parts.read_part(key)
            if self.report.needs_examples_from(stored_results):
                return False
            self.report.add_results(stored_results)
        return True

    def _predict_together[Result](
        self, predict: Callable[[InputData], Result]
    ) -> tuple[Result, list[InputData]]:
        """Return the result of `predict` for the list of all usable batches, and that list.

        Rejected batches are logged, and the prediction is repeated without them.
        """
        batches = self._read_checked_batches()
        while True:
            try:
                return predict(cast("InputData", batches)), batches
            except RejectedInputError as error:
                reasons = error.reasons_by_index
            self.inputs.log.add_problems(
                Problem.from_message(get_batch_path(batches[index]), reason)
                for index, reason in reasons.items()
            )
            batches = [batch for index, batch in enumerate(batches) if index not in reasons]
            self.inputs.require_results(batches)

    def _read_checked_batches(self) -> list[InputData]:
        """Return all batches that the predictor accepts, and log a problem for each of the rest."""
        predictor = self.job.predictor

        def check_batch(batch: InputData) -> InputData:
            predictor.check_input(batch)
            for name in self.job.keep:
                if not find_column(batch.meta, name):
                    raise ValueError(describe_missing_column(batch, name))
            return batch

        return self.inputs.map_batches(check_batch, self.inputs.read_batches(predictor.input_kind))

    def _predict_in_memory(
        self, progress: Progress
    ) -> tuple[Sequence[Prediction], Sequence[InputData]]:
        """Return the predictions for all usable batches, and those batches, in the same order."""
        predictor = self.job.predictor
        if predictor.needs_all_spectra:
            prediction, batches = self._predict_together(
                lambda data: predictor.predict_with_sources(data, progress=progress)
            )
            return [prediction], batches

        def predict_batch(batch: InputData) -> tuple[Prediction, InputData]:
            return predictor.predict_with_sources(batch), batch

        pairs = self.inputs.map_batches(
            predict_batch, self.inputs.read_batches(predictor.input_kind)
        )
        return [prediction for prediction, _ in pairs], [batch for _, batch in pairs]
