"""Hold results in a temporary file until the checksum of their input has been verified."""

import pickle
import tempfile
from collections.abc import Iterator
from contextlib import AbstractContextManager
from typing import IO

from .job import ChunkKey, ChunkResult


class ResultSpool(AbstractContextManager["ResultSpool"]):
    """A queue of results of which only the keys are held in memory."""

    def __init__(self) -> None:
        self.keys: list[ChunkKey] = []  # of the results in the spool
        self._file: IO[bytes] | None = None

    def add_result(self, key: ChunkKey, result: ChunkResult) -> None:
        if self._file is None:
            self._file = tempfile.TemporaryFile()  # noqa: SIM115, closed by `discard_results`
        pickle.dump((key, result), self._file, pickle.HIGHEST_PROTOCOL)
        self.keys.append(key)

    def release_results(self) -> Iterator[tuple[ChunkKey, ChunkResult]]:
        """Yield the results in the order in which they were added, and empty the spool."""
        if self._file is None:
            return
        self._file.seek(0)
        for _ in self.keys:
            yield pickle.load(self._file)  # safe: only this object writes to the unnamed file
        self.discard_results()

    def discard_results(self) -> None:
        self.keys = []
        if self._file is not None:
            self._file.close()
            self._file = None

    def __exit__(self, *exception_info: object) -> None:
        self.discard_results()
