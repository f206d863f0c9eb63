cimport cython
from libc.stdint cimport int64_t

from ..base.thread_pool cimport ThreadPool
from .objective cimport Objective

# In the order of the names in trainer.pyx.
cdef enum StopReason:
    MAX_ITER, TARGET_LOSS, EARLY_STOPPING, STOPPED, ZERO_GRADIENT, NO_PROGRESS, DIVERGED

cdef struct LossRecord:
    double training_loss
    double score  # the validation loss, or the training loss if there is no validation set

cdef struct TrainingState:
    Objective objective
    Objective validation  # has 0 rows if there is no validation set
    Py_ssize_t weight_count
    float* weights  # the caller's array, which the optimiser updates
    float* gradient
    # The weights that the training loss describes: `weights`, or for Adam their values at the
    # start of the epoch.
    float* evaluated_weights
    float* best_weights
    double best_score
    int64_t best_iteration
    int64_t iteration_count
    LossRecord* history  # one record per iteration, allocated with realloc
    int64_t history_capacity
    # The conditions for stopping:
    int64_t max_iter
    int64_t max_stalled_iterations
    double target_loss
    void* callback  # a borrowed Python callable, or NULL
    StopReason stop_reason

# Iterates until `finish_iteration` returns True, or sets `stop_reason` itself.
ctypedef void (*Optimiser)(TrainingState* training, void* optimiser_state) noexcept nogil

cdef double update_best_weights(TrainingState* training, double loss) noexcept nogil
cdef bint finish_iteration(TrainingState* training, double loss) noexcept nogil
cdef bint start_full_batch_training(TrainingState* training, double loss) noexcept nogil


@cython.final
cdef class Trainer:
    cdef TrainingState state
    cdef ThreadPool pool
    cdef object references  # keeps alive the objects that `state` points into
    cdef float* allocate_zeros(self) except NULL
    cdef float* copy_weights(self) except NULL
    cdef tuple run_optimiser(self, Optimiser optimiser, void* optimiser_state)


cdef inline bint has_validation_set(const TrainingState* training) noexcept nogil:
    return training.validation.data.row_count > 0


cdef inline bint is_cancelled(const TrainingState* training) noexcept nogil:
    return training.objective.pool.is_cancelled != 0
