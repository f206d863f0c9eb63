"""Read the input files of a command, and turn the readers' errors into `Problem` records."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from ..diva.observations import Observations
from ..io.chunks import Chunk, make_whole_file_chunk
from ..io.discovery import InputFile
from ..io.options import ReadOptions
from ..io.reader import read_chunk, read_file
from ..io.spectrum_file import NoSpectraError
from ..model.predictor import InputData
from ..spectra.container import Spectra
from .arms import list_file_merges, merge_batches
from .problems import NoUsableInputError, Problem, ProblemLog, Severity


@dataclass(frozen=True)
class InputSet:
    """The input files of a command, the options for reading them, and the log of their problems.

    The methods load all files into memory. `BatchRunner` streams them instead, where it can.
    """

    files: Sequence[InputFile]
    options: ReadOptions
    log: ProblemLog

    @cached_property
    def paths(self) -> list[str]:
        return [file.path for file in self.files]

    def read_spectra(self) -> list[Spectra]:
        """Return the readable spectra of all files, with the arms of each target merged."""
        batches = [batch for file in self.files for batch in self._read_file(file)]
        batches, problems = merge_batches(batches, self.options)
        self.log.add_problems(problems)
        return batches

    def read_batches(self, input_kind: str) -> Sequence[InputData]:
        """Return the readable spectra or observations of all files, according to `input_kind`."""
        if input_kind == Spectra.input_kind:
            return self.read_spectra()
        batches: list[InputData] = []
        for file in self.files:
            chunk = make_whole_file_chunk(file, self.options)
            file_batches, problems = read_chunk_batches(chunk, input_kind)
            batches += file_batches
            self.log.add_problems(problems)
        return batches

    def map_batches[Batch: InputData, Result](
        self, function: Callable[[Batch], Result], batches: Sequence[Batch]
    ) -> list[Result]:
        """Return `function(batch)` for each of `batches`, and log those that raise ValueError.

        Raises NoUsableInputError if there are input files, but no result.
        """
        results = []
        for batch in batches:
            try:
                results.append(function(batch))
            except ValueError as error:
                self.log.add_problems([Problem.from_message(get_batch_path(batch), str(error))])
        self.require_results(results)
        return results

    def map_spectra[Result](self, function: Callable[[Spectra], Result]) -> list[Result]:
        """Read the spectra of all files, and apply `function` as `map_batches` does."""
        return self.map_batches(function, self.read_spectra())

    def require_results(self, results: Sequence[object]) -> None:
        """Raise NoUsableInputError if there are input files, but `results` is empty."""
        if self.files and not results:
            raise NoUsableInputError

    def _read_file(self, file: InputFile) -> list[Spectra]:
        """Return the spectra in `file`, and log its problems."""

        def log_skipped_file(reason: str) -> None:
            self.log.add_problems([Problem.from_reader(file.path, reason, Severity.SKIPPED)])

        batches = []
        messages: list[str] = []
        try:
            batches = read_file(file, self.options, log_skipped_file, messages)
        except (ValueError, OSError) as error:
            messages.append(str(error))
        self.log.add_problems(Problem.from_reader(file.path, message) for message in messages)
        return batches


def get_batch_path(batch: InputData) -> str:
    """Return the file that the first row of `batch` came from, or "" if there are no rows."""
    return str(batch.meta["file"][0]) if len(batch) else ""


def read_chunk_batches(chunk: Chunk, input_kind: str) -> tuple[Sequence[InputData], list[Problem]]:
    """Return the readable spectra or observations in `chunk`, and its problems."""
    batches: Sequence[InputData] = []
    messages: list[str] = []
    merges = []
    try:
        # `read_chunk` raises NoSpectraError with the reason if the file is to be skipped.
        if input_kind == Spectra.input_kind or chunk.skip_reason:
            batches = spectra = read_chunk(chunk, messages)
            merges = list_file_merges(spectra)
        else:
            batches = [_read_observations(chunk)]
    except NoSpectraError as reason:
        return [], [Problem.from_reader(chunk.display_path, reason, Severity.SKIPPED)]
    except (ValueError, OSError) as error:
        messages.append(str(error))
    errors = [Problem.from_reader(chunk.display_path, message) for message in messages]
    return batches, [*errors, *merges]


def _read_observations(chunk: Chunk) -> Observations:
    """Return the observations in `chunk`, with a column "file" as spectra have."""
    with chunk.make_file().open() as file:
        observations = Observations.from_table(file.table)
    if "file" not in observations.meta.colnames:
        observations.meta["file"] = np.full(len(observations), str(chunk.display_path))
    return observations
