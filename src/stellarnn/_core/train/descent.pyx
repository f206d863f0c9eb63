"""Train with a fixed learning rate: full-batch backpropagation with momentum, and Adam."""

from libc.math cimport isfinite, pow, sqrt, sqrtf
from libc.stdint cimport int64_t, uint32_t, uint64_t
from libc.string cimport memcpy

from ..base.buffers cimport FLOAT32, INT64, ceil_div, get_data
from ..base.philox cimport MAX_CONSECUTIVE_POSITIONS, RandomStream, generate_consecutive_bits
from ..base.products cimport compute_dot
from ..base.simd cimport DOUBLE_LANES, load_widened, splat_f64, vdouble
from ..base.thread_pool cimport PoolState
from ..base.vector_math cimport sum_lanes_f64
from .objective cimport Dataset, count_chunks, evaluate_objective, pack_dataset
from .trainer cimport (
    DIVERGED, Trainer, TrainingState, finish_iteration, has_validation_set, is_cancelled,
    start_full_batch_training, update_best_weights,
)


# Adam's constants, from Kingma and Ba 2015.
cdef double BETA1 = 0.9
cdef double BETA2 = 0.999
cdef float EPSILON = 1e-8

cdef enum:
    MIN_STEPS_BEFORE_CLIPPING = 10
    RANDOM_WORDS_PER_REFILL = 2 * MAX_CONSECUTIVE_POSITIONS


cdef struct MomentumState:
    float learning_rate
    float momentum
    float* velocity


cdef void run_momentum_descent(TrainingState* training, void* state_pointer) noexcept nogil:
    """Take one step along the velocity in each iteration. This is an `Optimiser`."""
    cdef MomentumState state = (<MomentumState*>state_pointer)[0]
    cdef Py_ssize_t index
    cdef double loss = evaluate_objective(&training.objective, training.weights, training.gradient)
    if not start_full_batch_training(training, loss):
        return
    while True:
        for index in range(training.weight_count):
            state.velocity[index] = (
                state.momentum * state.velocity[index]
                - state.learning_rate * training.gradient[index]
            )
            training.weights[index] += state.velocity[index]
        loss = evaluate_objective(&training.objective, training.weights, training.gradient)
        if finish_iteration(training, loss):
            return


def train_backprop(Trainer trainer not None, float learning_rate, float momentum):
    """Train by full-batch gradient descent with momentum; return the history and stop reason."""
    cdef MomentumState state = MomentumState(learning_rate, momentum, trainer.allocate_zeros())
    pack_dataset(&trainer.state.objective.data, trainer.pool.arena)
    return trainer.run_optimiser(run_momentum_descent, &state)


cdef struct AdamState:
    double learning_rate
    double clip  # the maximum gradient norm, in units of its running RMS; 0 disables clipping
    Py_ssize_t batch_size
    uint64_t seed
    int64_t* row_order
    float* epoch_start_weights
    # These point into the caller's arrays, from which a later run resumes.
    float* first_moments
    float* second_moments
    int64_t* step_count
    int64_t* epoch_count


cdef void shuffle_rows(
    int64_t* row_order, Py_ssize_t row_count, uint64_t seed, int64_t epoch
) noexcept nogil:
    """Fill `row_order` with a random permutation, by the inside-out Fisher-Yates shuffle."""
    cdef RandomStream stream = RandomStream(seed=seed, draw=<uint32_t>epoch, family=0)
    cdef uint64_t[RANDOM_WORDS_PER_REFILL] bits
    cdef double uniform
    cdef Py_ssize_t row, swap_index
    for row in range(row_count):
        if row % RANDOM_WORDS_PER_REFILL == 0:
            generate_consecutive_bits(stream, row, MAX_CONSECUTIVE_POSITIONS, bits)
        uniform = (bits[row % RANDOM_WORDS_PER_REFILL] >> 11) * 0.5 ** 53  # from the top 53 bits
        swap_index = min(<Py_ssize_t>(uniform * (row + 1)), row)
        row_order[row] = row  # initialises the entry, in case swap_index == row
        row_order[row] = row_order[swap_index]
        row_order[swap_index] = row


cdef inline double sum_floats(const float* values, Py_ssize_t size) noexcept nogil:
    """Return the sum of a float array, in double precision."""
    cdef vdouble sums = splat_f64(0)
    cdef Py_ssize_t vector_count = size // DOUBLE_LANES
    cdef Py_ssize_t vector, index
    for vector in range(vector_count):
        sums += load_widened(values + vector * DOUBLE_LANES)
    cdef double total = sum_lanes_f64(sums)
    for index in range(vector_count * DOUBLE_LANES, size):
        total += values[index]
    return total


cdef float compute_clip_factor(const TrainingState* training, const AdamState* adam) noexcept nogil:
    """Return the factor, at most 1, that limits the gradient's norm to `clip` times its RMS.

    A single outlying gradient could otherwise destroy the weights of a deep network.
    """
    if adam.clip == 0 or adam.step_count[0] < MIN_STEPS_BEFORE_CLIPPING:
        return 1
    cdef double mean_squared_norm = sum_floats(adam.second_moments, training.weight_count)
    mean_squared_norm /= 1 - pow(BETA2, adam.step_count[0])  # Adam's bias correction
    cdef double squared_norm = compute_dot(
        training.gradient, training.gradient, training.weight_count
    )
    cdef double factor = adam.clip * sqrt(mean_squared_norm / squared_norm)
    return <float>factor if 0 < factor < 1 else 1


cdef void take_adam_step(TrainingState* training, AdamState* adam) noexcept nogil:
    """Update the moments and the weights, as in algorithm 1 of Kingma and Ba 2015."""
    cdef float clip_factor = compute_clip_factor(training, adam)
    adam.step_count[0] += 1
    # These two include the bias corrections of the first and the second moments.
    cdef float step_size = <float>(adam.learning_rate / (1 - pow(BETA1, adam.step_count[0])))
    cdef float second_correction = <float>(1 / (1 - pow(BETA2, adam.step_count[0])))
    cdef float first_rate = <float>(1 - BETA1)
    cdef float second_rate = <float>(1 - BETA2)
    cdef float epsilon = EPSILON  # a local copy, which the stores below cannot alias
    cdef float* first_moments = adam.first_moments
    cdef float* second_moments = adam.second_moments
    cdef float gradient, rms
    cdef Py_ssize_t index
    for index in range(training.weight_count):
        gradient = training.gradient[index] * clip_factor
        first_moments[index] += first_rate * (gradient - first_moments[index])
        second_moments[index] += second_rate * (gradient * gradient - second_moments[index])
        rms = sqrtf(second_moments[index] * second_correction)
        training.weights[index] -= step_size * first_moments[index] / (rms + epsilon)


cdef double run_adam_epoch(
    TrainingState* training, AdamState* adam, Py_ssize_t row_count
) noexcept nogil:
    """Pass over all `row_count` rows in a new order, and return the mean loss of the batches."""
    memcpy(adam.epoch_start_weights, training.weights, training.weight_count * sizeof(float))
    shuffle_rows(adam.row_order, row_count, adam.seed, adam.epoch_count[0])
    adam.epoch_count[0] += 1

    cdef Dataset* batch = &training.objective.data  # narrowed to one batch at a time
    cdef double loss_sum = 0
    cdef double loss
    cdef Py_ssize_t batch_index, first_row
    for batch_index in range(ceil_div(row_count, adam.batch_size)):
        first_row = batch_index * adam.batch_size
        batch.row_order = adam.row_order + first_row
        batch.row_count = min(adam.batch_size, row_count - first_row)
        loss = evaluate_objective(&training.objective, training.weights, training.gradient)
        if not isfinite(loss):
            return loss
        loss_sum += loss * batch.row_count
        take_adam_step(training, adam)
    return loss_sum / row_count


cdef void select_final_weights(TrainingState* training) noexcept nogil:
    """Copy the final weights to `best_weights`, unless they or their loss are not finite.

    This is for runs without a validation set. An epoch's training loss is noisy and lags behind
    the weights, so it cannot identify the best ones.
    """
    if training.stop_reason != DIVERGED:
        if not isfinite(evaluate_objective(&training.objective, training.weights, NULL)):
            training.stop_reason = DIVERGED
    # A cancelled evaluation also returns NaN, but says nothing about the weights.
    if training.stop_reason == DIVERGED and not is_cancelled(training):
        return
    if isfinite(compute_dot(training.weights, training.weights, training.weight_count)):
        memcpy(training.best_weights, training.weights, training.weight_count * sizeof(float))


cdef void run_adam(TrainingState* training, void* state_pointer) noexcept nogil:
    """Run one epoch in each iteration. This is an `Optimiser`."""
    cdef AdamState* adam = <AdamState*>state_pointer
    cdef Py_ssize_t row_count = training.objective.data.row_count
    cdef double loss
    if has_validation_set(training):
        # Score the initial weights. Their training loss is unknown, and need only be finite.
        update_best_weights(training, loss=0)
    while True:
        loss = run_adam_epoch(training, adam, row_count)
        if finish_iteration(training, loss):
            break
    if not has_validation_set(training):
        select_final_weights(training)


def train_adam(
    Trainer trainer not None, double learning_rate, double clip, Py_ssize_t batch_size,
    uint64_t seed, moments, counters,
):
    """Train with Adam on shuffled mini-batches, and return the history and the stop reason.

    `moments` (float32, shape (2, weights)) and `counters` (int64: the steps and the epochs so far)
    are updated in place, so that a later run can resume from them. `clip` is the maximum norm of
    a gradient, in units of its running RMS, or 0 for no limit.
    """
    cdef TrainingState* training = &trainer.state
    cdef Py_ssize_t row_count = training.objective.data.row_count
    cdef AdamState adam
    adam.learning_rate = learning_rate
    adam.clip = clip
    adam.batch_size = max(batch_size, 1)
    adam.seed = seed
    adam.row_order = <int64_t*>trainer.pool.arena.allocate(row_count * sizeof(int64_t))
    adam.epoch_start_weights = trainer.copy_weights()
    adam.first_moments = <float*>get_data(moments, FLOAT32, 2 * training.weight_count)
    adam.second_moments = adam.first_moments + training.weight_count
    adam.step_count = <int64_t*>get_data(counters, INT64, 2)
    adam.epoch_count = adam.step_count + 1
    training.evaluated_weights = adam.epoch_start_weights

    # A batch has work for at most one worker per chunk.
    cdef PoolState* pool = &trainer.pool.state
    pool.worker_count = min(pool.worker_count, count_chunks(adam.batch_size))
    return trainer.run_optimiser(run_adam, &adam)
