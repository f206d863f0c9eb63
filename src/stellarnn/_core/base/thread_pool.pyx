"""Run tasks on a pool of threads, with cancellation by Ctrl-C or a stop event.

A pool lasts for one call from Python, so a later `fork` never inherits one. It works in rounds:
the calling thread publishes a task, runs it as worker 0, and waits for the other workers.
"""

from cpython.exc cimport PyErr_CheckSignals
from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, nanosleep, timespec

from .buffers cimport Arena
from .simd cimport atomic_add, atomic_read, pause_cpu


cdef extern from "<sched.h>" nogil:
    int sched_yield()

cdef enum:
    # A waiting thread spins until MAX_SPIN_ATTEMPTS, yields until MAX_YIELD_ATTEMPTS, then sleeps.
    MAX_SPIN_ATTEMPTS = 200
    MAX_YIELD_ATTEMPTS = 2000
    SLEEP_NANOSECONDS = 50_000
    ITEMS_PER_CANCEL_CHECK = 4

cdef double POLL_INTERVAL_SECONDS = 0.05


cdef void wait_until_equal(const int* counter, int expected) noexcept nogil:
    """Wait until `counter` is `expected`. Rounds last microseconds, so spin before sleeping."""
    cdef timespec sleep_time = timespec(tv_sec=0, tv_nsec=SLEEP_NANOSECONDS)
    cdef int64_t attempt_count = 0
    while atomic_read(counter) != expected:
        attempt_count += 1
        if attempt_count < MAX_SPIN_ATTEMPTS:
            pause_cpu()
        elif attempt_count < MAX_YIELD_ATTEMPTS:
            sched_yield()
        else:
            nanosleep(&sleep_time, NULL)


cdef void* run_worker_thread(void* worker_pointer) noexcept nogil:
    """Run the task of each round, until a round has none."""
    cdef Worker* worker = <Worker*>worker_pointer
    cdef PoolState* pool = worker.pool
    cdef unsigned int next_round = 1
    while True:
        wait_until_equal(&pool.round_count, next_round)
        if pool.task == NULL:
            return NULL
        pool.task(pool.job, worker)
        atomic_add(&pool.busy_count, -1)
        next_round += 1


cdef void run_on_workers(PoolState* pool, WorkerTask task, void* job) noexcept nogil:
    """Call `task(job, worker)` once on every worker, and wait until all calls have returned."""
    pool.task = task
    pool.job = job
    atomic_add(&pool.busy_count, pool.worker_count - 1)
    atomic_add(&pool.round_count, 1)
    task(job, &pool.workers[0])
    wait_until_equal(&pool.busy_count, 0)


cdef inline double get_monotonic_seconds() noexcept nogil:
    cdef timespec now
    clock_gettime(CLOCK_MONOTONIC, &now)
    return now.tv_sec + 1e-9 * now.tv_nsec


cdef bint should_cancel(Worker* worker) noexcept nogil:
    """Return whether the job has been cancelled. Tasks must call this several times a second.

    On worker 0, this also polls for Ctrl-C and the stop event, every POLL_INTERVAL_SECONDS.
    """
    cdef PoolState* pool = worker.pool
    if (
        worker.index == 0
        and not pool.is_cancelled
        and get_monotonic_seconds() > pool.next_poll_time
    ):
        with gil:
            (<ThreadPool>pool.owner).poll()
        pool.next_poll_time = get_monotonic_seconds() + POLL_INTERVAL_SECONDS
    return atomic_read(&pool.is_cancelled)


cdef class ThreadPool:
    """Provide `worker_count` workers, including the caller, for the duration of a `with` block.

    Setting `stop_event` cancels the work. If an exception such as KeyboardInterrupt cancelled
    it, the end of the block raises that exception.
    """

    def __cinit__(self, int worker_count, stop_event=None):
        self.arena = Arena()
        self.stop_event = stop_event
        self.state.worker_count = max(worker_count, 1)
        self.state.workers = <Worker*>self.arena.allocate(self.state.worker_count * sizeof(Worker))
        self.state.owner = <void*>self
        if stop_event is None:
            self.state.next_poll_time = get_monotonic_seconds() + POLL_INTERVAL_SECONDS
        else:
            self.state.next_poll_time = 0  # the event may be set already

    def __enter__(self):
        cdef Worker* worker
        cdef int index
        for index in range(self.state.worker_count):
            worker = &self.state.workers[index]
            worker.pool = &self.state
            worker.index = index
            if index == 0:
                continue
            if pthread_create(&worker.thread, NULL, run_worker_thread, worker) != 0:
                # Results do not depend on the number of workers, so continue with fewer.
                self.state.worker_count = index
                break
        return self

    def __exit__(self, *exception_info):
        cdef int index
        self.state.task = NULL
        atomic_add(&self.state.round_count, 1)
        for index in range(1, self.state.worker_count):
            with nogil:
                pthread_join(self.state.workers[index].thread, NULL)
        if self.error is not None:
            error = self.error
            self.error = None
            raise error

    cdef void cancel(self, error) noexcept:
        """Cancel the work. The first `error` that is not None is raised by `__exit__`."""
        if self.error is None:
            self.error = error
        atomic_add(&self.state.is_cancelled, 1)

    cdef void poll(self) noexcept:
        """Cancel the work if a signal handler raises or the stop event is set."""
        try:
            PyErr_CheckSignals()
            if self.stop_event is not None and self.stop_event.is_set():
                self.cancel(None)
        except BaseException as error:
            self.cancel(error)


cdef struct ParallelLoop:
    ItemTask task
    const void* job
    Py_ssize_t item_count
    Py_ssize_t scratch_size  # floats per worker
    float* scratch


cdef void run_worker_items(void* loop_pointer, Worker* worker) noexcept nogil:
    """Run the items of a `ParallelLoop` that belong to `worker`."""
    cdef ParallelLoop loop = (<ParallelLoop*>loop_pointer)[0]
    cdef IndexRange items = get_worker_range(worker, loop.item_count)
    cdef float* scratch = loop.scratch + worker.index * loop.scratch_size
    cdef Py_ssize_t item
    for item in range(items.start, items.stop):
        if item % ITEMS_PER_CANCEL_CHECK == 0 and should_cancel(worker):
            return
        loop.task(loop.job, item, scratch)


cdef int run_parallel_loop(
    ItemTask task, const void* job, Py_ssize_t item_count, Py_ssize_t scratch_size,
    int thread_count,
) except -1:
    """Call `task(job, item, scratch)` for each of `item_count` independent items, without the GIL.

    Each of at most `thread_count` threads has `scratch_size` floats of scratch.
    """
    cdef ThreadPool pool = ThreadPool(min(thread_count, item_count))
    cdef float* scratch = pool.arena.allocate_floats(pool.state.worker_count * scratch_size)
    cdef ParallelLoop loop = ParallelLoop(task, job, item_count, scratch_size, scratch)
    with pool, nogil:
        run_on_workers(&pool.state, run_worker_items, &loop)
    return 0
