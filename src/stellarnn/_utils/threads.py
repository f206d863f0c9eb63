"""Thread counts for the kernels and for BLAS, and a thread pool for independent jobs."""

import os
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from functools import cache
from typing import TYPE_CHECKING

from .limits import MAX_THREADS
from .progress import Progress, ignore_progress
from .validation import check_integer

if TYPE_CHECKING:
    from threadpoolctl import ThreadpoolController

# Starting a thread takes some tens of microseconds, in which one core does this many
# multiplications.
WORK_PER_THREAD = 5_000_000


def check_threads(threads: int | None) -> int | None:
    """Return the validated `threads` argument. None requests an automatic choice."""
    if threads is None:
        return None
    return check_integer("threads", threads, 1, MAX_THREADS)


def count_available_threads() -> int:
    """Return the number of cores that this process may use, capped by OMP_NUM_THREADS."""
    core_count = os.process_cpu_count() or 1
    # OpenMP allows a list, with one number for each level of nesting.
    limit = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if limit.isdecimal() and int(limit) > 0:
        return min(core_count, int(limit))
    return core_count


def choose_thread_count(work: float, threads: int | None) -> int:
    """Return `threads`, or if that is None, a suitable count for `work` multiplications."""
    if threads is not None:
        return threads
    if work < 2 * WORK_PER_THREAD:
        return 1
    return min(count_available_threads(), int(work / WORK_PER_THREAD))


def use_serial_blas() -> AbstractContextManager[object]:
    """Return a context in which BLAS runs on one thread.

    NumPy's matrix products then give the same bits on any machine with the same instruction set.
    """
    return _get_threadpool_controller().limit(limits=1)


@cache
def _get_threadpool_controller() -> ThreadpoolController:
    """Return the controller, which is cached because finding the libraries takes milliseconds."""
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController()


def map_in_threads[Item, Result](
    function: Callable[[Item], Result],
    items: Sequence[Item],
    progress: Progress = ignore_progress,
    threads: int | None = None,
) -> list[Result]:
    """Return `function(item)` for each of `items`, in order, computed on a pool of `threads`.

    The calls run in parallel because the kernels release the GIL. `progress` is called after
    each result.
    """
    from concurrent.futures import ThreadPoolExecutor

    pool = ThreadPoolExecutor(threads or count_available_threads())
    results = []
    try:
        for result in pool.map(function, items):
            results.append(result)
            progress(len(results), len(items))
    finally:
        # A with statement would wait for the running calls, and so delay a KeyboardInterrupt.
        pool.shutdown(wait=False, cancel_futures=True)
    return results
