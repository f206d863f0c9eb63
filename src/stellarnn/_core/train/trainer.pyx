"""Track what all optimisers share: the loss history, the best weights, and when to stop."""

from libc.math cimport INFINITY, isfinite
from libc.stdint cimport int64_t
from libc.stdlib cimport free, realloc
from libc.string cimport memcpy, memset

from ..base.buffers cimport FLOAT64, get_data
from ..base.finite cimport is_all_finite
from ..base.products cimport compute_dot
from ..base.thread_pool cimport ThreadPool
from ..net.mlp cimport Mlp
from .objective cimport (
    Dataset, count_chunks, evaluate_objective, init_objective, make_dataset, pack_dataset,
)

import numpy as np


STOP_REASONS = (
    "max_iter", "target_loss", "early_stopping", "stopped", "zero_gradient", "no_progress",
    "diverged",
)


cdef double update_best_weights(TrainingState* training, double loss) noexcept nogil:
    """Score the weights, save them if they are finite and the best so far, and return the score.

    The score is the validation loss, or the training `loss` if there is no validation set.
    """
    cdef double score = loss
    cdef float* scored_weights = training.evaluated_weights
    if has_validation_set(training):
        score = evaluate_objective(&training.validation, training.weights, NULL)
        scored_weights = training.weights
    if (
        score < training.best_score
        and isfinite(loss)
        and is_all_finite(scored_weights, training.weight_count)
    ):
        training.best_score = score
        training.best_iteration = training.iteration_count
        memcpy(training.best_weights, scored_weights, training.weight_count * sizeof(float))
    return score


cdef bint append_history(TrainingState* training, LossRecord record) noexcept nogil:
    """Store the current iteration's `record`. If memory runs out, cancel and return False."""
    cdef int64_t new_capacity = 2 * training.iteration_count
    cdef void* new_history
    if training.iteration_count > training.history_capacity:
        new_history = realloc(training.history, new_capacity * sizeof(LossRecord))
        if new_history == NULL:
            with gil:
                (<ThreadPool>training.objective.pool.owner).cancel(MemoryError())
            return False
        training.history = <LossRecord*>new_history
        training.history_capacity = new_capacity
    training.history[training.iteration_count - 1] = record
    return True


cdef bint run_callback(TrainingState* training, double loss) noexcept with gil:
    """Call the user's callback, and return whether training should stop."""
    cdef ThreadPool pool = <ThreadPool>training.objective.pool.owner
    try:
        result = (<object>training.callback)(training.iteration_count, loss)
    except BaseException as error:
        pool.cancel(error)
        return True
    pool.poll()  # the callback may have set the stop event
    # Only a boolean True stops training: a progress bar's update() may return anything.
    return result is True or result is np.True_ or is_cancelled(training)


cdef bint finish_iteration(TrainingState* training, double loss) noexcept nogil:
    """Record an iteration with this training `loss`, and return whether training should stop."""
    if not isfinite(loss):
        training.stop_reason = DIVERGED
        return True
    training.iteration_count += 1
    cdef double score = update_best_weights(training, loss)
    if not append_history(training, LossRecord(loss, score)) or is_cancelled(training):
        training.iteration_count -= 1  # the iteration is incomplete
        return True

    cdef int64_t iterations_since_best = training.iteration_count - training.best_iteration
    if training.callback != NULL and run_callback(training, loss):
        training.stop_reason = STOPPED
    elif loss <= training.target_loss:
        training.stop_reason = TARGET_LOSS
    elif has_validation_set(training) and iterations_since_best >= training.max_stalled_iterations:
        training.stop_reason = EARLY_STOPPING
    elif training.iteration_count >= training.max_iter:
        training.stop_reason = MAX_ITER
    else:
        return False
    return True


cdef bint start_full_batch_training(TrainingState* training, double loss) noexcept nogil:
    """Score the initial weights, given their `loss` and `training.gradient`.

    Return False, with `stop_reason` set, if the gradient is zero or anything is not finite.
    """
    cdef double squared_norm = compute_dot(
        training.gradient, training.gradient, training.weight_count
    )
    cdef bint is_finite = isfinite(loss + squared_norm)
    update_best_weights(training, loss)
    if is_finite and squared_norm > 0:
        return True
    finish_iteration(training, loss)
    training.stop_reason = ZERO_GRADIENT if is_finite else DIVERGED
    return False


cdef class Trainer:
    """The state of one run of an optimiser. Pass it to one of the `train_*` functions.

    The run leaves the best weights in `weights`, even if it is interrupted. `examples` and
    `validation` are as for `compute_loss_and_gradient`. The other arguments are those of
    `Network.fit`, which calls `max_stalled_iterations` "patience".
    """

    def __cinit__(
        self, Mlp mlp not None, weights, examples, validation, double decay, int64_t max_iter,
        int64_t max_stalled_iterations, double target_loss, callback, stop, int threads,
    ):
        cdef TrainingState* state = &self.state
        cdef Dataset data = make_dataset(&mlp.network, examples)
        self.references = (mlp, weights, examples, validation, callback)
        self.pool = ThreadPool(min(threads, count_chunks(data.row_count)), stop)

        state.weight_count = mlp.network.weight_count
        state.weights = mlp.get_weights(weights)
        state.evaluated_weights = state.weights
        init_objective(&state.objective, &mlp.network, data, decay, self.pool)
        if validation is not None:
            data = make_dataset(&mlp.network, validation)
            init_objective(&state.validation, &mlp.network, data, decay=0, pool=self.pool)
            pack_dataset(&state.validation.data, self.pool.arena)

        state.best_weights = self.copy_weights()
        state.best_score = INFINITY
        state.gradient = self.allocate_zeros()
        state.max_iter = max_iter
        state.max_stalled_iterations = max_stalled_iterations
        state.target_loss = target_loss
        state.callback = NULL if callback is None else <void*>callback

    def __dealloc__(self):
        free(self.state.history)

    cdef float* allocate_zeros(self) except NULL:
        """Return an array with one zero for each weight, which lasts as long as the trainer."""
        cdef float* zeros = self.pool.arena.allocate_floats(self.state.weight_count)
        memset(zeros, 0, self.state.weight_count * sizeof(float))
        return zeros

    cdef float* copy_weights(self) except NULL:
        """Return a copy of the current weights, which lasts as long as the trainer."""
        cdef float* copy = self.pool.arena.allocate_floats(self.state.weight_count)
        memcpy(copy, self.state.weights, self.state.weight_count * sizeof(float))
        return copy

    cdef tuple run_optimiser(self, Optimiser optimiser, void* optimiser_state):
        """Run `optimiser` without the GIL, and restore the best weights.

        Return the training and validation losses, of shape (iterations, 2), and the stop reason.
        """
        cdef TrainingState* state = &self.state
        with self.pool, nogil:
            optimiser(state, optimiser_state)
            memcpy(state.weights, state.best_weights, state.weight_count * sizeof(float))
        history = np.empty((state.iteration_count, 2))
        if state.iteration_count:
            memcpy(get_data(history, FLOAT64, history.size), state.history, history.nbytes)
        cdef StopReason reason = STOPPED if is_cancelled(state) else state.stop_reason
        return history, STOP_REASONS[reason]
