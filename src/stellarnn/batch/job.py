"""Define what a run computes for each chunk of input, and what a chunk's result holds."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from astropy.table import QTable

from .._utils.progress import Progress, ignore_progress
from ..model.predictor import InputData, Predictor
from ..report.examples import Example, ExampleSelector
from .arms import ArmFile
from .problems import Problem


class ChunkKey(NamedTuple):
    """The position of a chunk in a run, which also names its file in a directory of parts."""

    file_index: int
    chunk_index: int


@dataclass(frozen=True)
class ChunkResult:
    """The results for the usable spectra of a chunk, and the problems with the others."""

    table: QTable | None = None  # None if nothing was predicted
    problems: Sequence[Problem] = ()
    examples: Sequence[Example] = ()  # the rows of `table` that the report may plot


type TaskResult = ChunkResult | ArmFile


@dataclass(frozen=True)
class Job:
    """A predictor with the arguments of its `predict`. A Dask run sends it to every worker."""

    predictor: Predictor
    keep: tuple[str, ...] = ()
    interval: float | None = None
    threads: int | None = None
    example_selector: ExampleSelector | None = None  # None if the run has no report

    def predict(self, data: InputData, progress: Progress = ignore_progress) -> ChunkResult:
        """Predict `data` once, and return the table together with the report's examples."""
        prediction = self.predictor.predict_with_sources(
            data, self.threads, interval=self.interval, keep=self.keep, progress=progress
        )
        if self.example_selector is None:
            return ChunkResult(prediction.table)
        examples = self.example_selector.collect_examples(prediction)
        return ChunkResult(prediction.table, examples=examples)
