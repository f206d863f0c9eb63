"""Run the tasks of a job in this process, or on a Dask cluster."""

import logging
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING, Protocol

from .._utils.interrupts import defer_interrupts
from .._utils.optional_dependencies import require_extra
from .job import Job, TaskResult

if TYPE_CHECKING:
    from distributed import Client, LocalCluster

_CONNECT_TIMEOUT_SECONDS = 10

type Task = Callable[..., TaskResult]  # its first parameter is the job
type PendingResult = Callable[[], TaskResult]  # blocks until the task has finished


@dataclass(frozen=True)
class ClusterOptions:
    """Where the tasks run. By default, they run in this process."""

    worker_count: int | None = None  # starts a local Dask cluster
    scheduler_address: str | None = None  # of a running cluster whose workers see the same files

    @property
    def uses_dask(self) -> bool:
        return self.worker_count is not None or self.scheduler_address is not None


class Executor(Protocol):
    """Runs the tasks of one job."""

    max_pending_count: int  # of submitted tasks whose results the caller has not yet fetched

    def submit(self, task: Task, *arguments: object) -> PendingResult:
        """Schedule `task(job, *arguments)`."""


class _SerialExecutor:
    """Runs each task in this process, when its result is fetched."""

    def __init__(self, job: Job) -> None:
        self.max_pending_count = 0
        self._job = job

    def submit(self, task: Task, *arguments: object) -> PendingResult:
        return partial(task, self._job, *arguments)


class _DaskExecutor:
    """Runs each task on one thread of a Dask worker."""

    def __init__(self, job: Job, client: Client) -> None:
        thread_count = max(sum(client.nthreads().values()), 2)
        self.max_pending_count = 2 * thread_count  # one task running and one queued on each thread
        self._client = client
        # As the result of a task, the job is sent once, and is recomputed if its worker dies.
        self._job_future = client.submit(replace, job, threads=1, pure=False)

    def submit(self, task: Task, *arguments: object) -> PendingResult:
        future = self._client.submit(task, self._job_future, *arguments, pure=False)
        return future.result


@contextmanager
def open_executor(job: Job, cluster: ClusterOptions) -> Iterator[Executor]:
    """Yield the executor that `cluster` specifies. A local cluster is shut down on exit."""
    if not cluster.uses_dask:
        yield _SerialExecutor(job)
        return
    stack = ExitStack()
    try:
        # The workers inherit the blocked SIGINT, so Ctrl-C stops them only through the shutdown.
        with defer_interrupts():
            client = _connect_client(cluster, stack)
        yield _DaskExecutor(job, client)
    finally:
        with defer_interrupts():
            stack.close()


def _connect_client(cluster: ClusterOptions, stack: ExitStack) -> Client:
    """Return a client of `cluster`. Closing `stack` closes the client and any local cluster."""
    require_extra("dask")
    from distributed import Client

    address = cluster.scheduler_address
    if address is None:
        address = stack.enter_context(_start_local_cluster(cluster.worker_count))
    client = Client(address, timeout=_CONNECT_TIMEOUT_SECONDS, set_as_default=False)
    return stack.enter_context(client)


def _start_local_cluster(worker_count: int | None) -> LocalCluster:
    """Start `worker_count` single-threaded processes, which listen only on the loopback address."""
    from distributed import LocalCluster

    return LocalCluster(
        n_workers=worker_count,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},
        memory_limit=None,
        silence_logs=logging.CRITICAL,
    )
