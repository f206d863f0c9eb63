"""Record the problems with input files, which are reported without stopping a run."""

import enum
import re
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Self

from .._utils.output_files import PathLike

_LINE_NUMBER = re.compile(r"\bline (\d+)")


class Severity(enum.Enum):
    """The effect of a problem on a run."""

    SKIPPED = "skipped"  # a file in a directory or zip archive holds no spectra; not an error
    MERGED = "merged"  # several files or extensions became one spectrum; not an error
    ERROR = "error"  # some requested results are missing from the output


@dataclass(frozen=True)
class Problem:
    """One problem with one input file."""

    path: str  # as the user gave it; a member of a zip archive is ARCHIVE/MEMBER
    line: int | None  # in a text file, counted from 1; `message` states it too
    severity: Severity
    message: str

    @classmethod
    def from_reader(
        cls, path: PathLike, error: str | Exception, severity: Severity = Severity.ERROR
    ) -> Self:
        """Convert a reader's message or exception about `path`.

        The readers' text has the form "PATH: MESSAGE", where PATH may be a member of `path`.
        """
        path = str(path)
        message = str(error)
        prefix = re.match(rf"({re.escape(path)}(?:/.*?)?): ", message)
        if prefix:
            path = prefix[1]
            message = message[prefix.end() :]
        line_match = _LINE_NUMBER.search(message)
        line = int(line_match[1]) if line_match else None
        return cls(path, line, severity, message)

    @classmethod
    def from_message(cls, path: PathLike, message: str) -> Self:
        """Return an error about `path` that does not concern a particular line."""
        return cls(str(path), None, Severity.ERROR, message)

    def __str__(self) -> str:
        return f"{self.path}: {self.message}"


class ProblemLog:
    """Counts the problems of a run, and passes each to `handle_problem` as it occurs."""

    def __init__(self, handle_problem: Callable[[Problem], None]) -> None:
        self.counts = Counter[Severity]()
        self._handle_problem = handle_problem
        self._previous_errors: set[Problem] = set()

    def add_problems(self, problems: Iterable[Problem]) -> None:
        """Record the `problems` of one chunk.

        An error that consecutive chunks of a file share is recorded once. Only the latest errors
        are remembered for that, which bounds the memory.
        """
        errors = set()
        for problem in dict.fromkeys(problems):
            if problem.severity is Severity.ERROR:
                errors.add(problem)
            if problem not in self._previous_errors:
                self.counts[problem.severity] += 1
                self._handle_problem(problem)
        if errors:
            self._previous_errors = errors


class NoUsableInputError(Exception):
    """No input file gave a result. The `ProblemLog` has the reasons, if there are any."""

    def __init__(self) -> None:
        super().__init__("the given files hold no spectra")
