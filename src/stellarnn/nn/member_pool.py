"""Training the members of a committee in parallel threads."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from threading import Event
from typing import Protocol

from .._utils.threads import count_available_threads
from .network import Network


class MapFunction(Protocol):
    """The signature of the built-in `map`, for one iterable."""

    def __call__[T, R](self, function: Callable[[T], R], items: Iterable[T], /) -> Iterator[R]: ...


@contextmanager
def open_member_pool(
    networks: Sequence[Network], threads: int | None, stop: Event
) -> Iterator[MapFunction]:
    """Yield a `map` function that runs on up to `threads` threads, at most one for each network.

    A mini-batch is too small to split among threads, so `networks` are single-threaded inside the
    block. Ctrl-C reaches only the calling thread, so any exception there sets `stop`, which ends
    the training in the workers.
    """
    worker_count = min(threads or count_available_threads(), len(networks))
    for network in networks:
        network.threads = 1
    try:
        if worker_count == 1:
            yield map
            return
        with ThreadPoolExecutor(worker_count) as pool:
            try:
                yield pool.map
            except BaseException:
                stop.set()
                raise
    finally:
        for network in networks:
            network.threads = threads
