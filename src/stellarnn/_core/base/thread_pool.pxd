cimport cython

from .buffers cimport Arena, ceil_div

cdef extern from "<pthread.h>" nogil:
    ctypedef struct pthread_t:
        pass
    int pthread_create(pthread_t*, void*, void* (*)(void*) noexcept nogil, void*)
    int pthread_join(pthread_t, void**)

cdef struct Worker

# Does one worker's part of a job.
ctypedef void (*WorkerTask)(void* job, Worker* worker) noexcept nogil

# Does one item of a job, such as a panel, with the calling worker's scratch memory.
ctypedef void (*ItemTask)(const void* job, Py_ssize_t item, float* scratch) noexcept nogil

# The part of a ThreadPool that is usable without the GIL.
cdef struct PoolState:
    int worker_count
    Worker* workers
    WorkerTask task  # of the current round; NULL makes the workers exit
    void* job
    int round_count  # atomic: incrementing it starts a round
    int busy_count  # atomic: the workers, other than worker 0, that are still in this round
    int is_cancelled  # atomic
    double next_poll_time  # in seconds of the monotonic clock
    void* owner  # the ThreadPool

cdef struct Worker:
    PoolState* pool
    int index  # 0 is the calling thread
    pthread_t thread

cdef struct IndexRange:
    Py_ssize_t start
    Py_ssize_t stop  # exclusive

cdef void run_on_workers(PoolState* pool, WorkerTask task, void* job) noexcept nogil
cdef bint should_cancel(Worker* worker) noexcept nogil
cdef int run_parallel_loop(
    ItemTask task, const void* job, Py_ssize_t item_count, Py_ssize_t scratch_size,
    int thread_count,
) except -1


@cython.final
cdef class ThreadPool:
    cdef PoolState state
    cdef Arena arena
    cdef object stop_event
    cdef object error
    cdef void cancel(self, error) noexcept
    cdef void poll(self) noexcept


cdef inline IndexRange get_worker_range(const Worker* worker, Py_ssize_t item_count) noexcept nogil:
    """Return the contiguous range of `item_count` items that belongs to `worker`.

    A worker gets the same range in every round, so its data is still in its cache. Rounding up
    ensures that worker 0, which polls for Ctrl-C, is never idle while other workers have items.
    """
    cdef IndexRange items
    items.start = ceil_div(item_count * worker.index, worker.pool.worker_count)
    items.stop = ceil_div(item_count * (worker.index + 1), worker.pool.worker_count)
    return items
