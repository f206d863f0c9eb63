"""Train by preconditioned Polak-Ribiere conjugate gradients.

Each iteration searches along direction = beta * (previous direction) - P g, for the gradient g
and the preconditioner P. The method restarts with beta = 0 when beta is negative, when the
direction does not descend, and when a line search fails.
"""

from libc.math cimport isfinite, sqrt
from libc.string cimport memcpy

from ..base.products cimport compute_dot
from .line_search cimport LineSearch, Trial, discard_cached_sums, init_line_search, search_line
from .objective cimport evaluate_objective, pack_dataset
from .preconditioner cimport (
    Preconditioner, apply_preconditioner, init_preconditioner, update_preconditioner,
)
from .trainer cimport (
    NO_PROGRESS, ZERO_GRADIENT, Trainer, TrainingState, finish_iteration, is_cancelled,
    start_full_batch_training,
)


cdef enum:
    # The preconditioner is updated this often, and the line search recomputes its cached sums
    # before their rounding errors accumulate.
    ITERATIONS_PER_REFRESH = 32

cdef double MAX_INITIAL_STEP = 1e38  # fits in a float
cdef double MAX_STEP_GROWTH = 100  # from one line's accepted step to the next line's first trial


cdef struct ConjugateState:
    LineSearch search
    Preconditioner preconditioner
    float* direction
    float* preconditioned_gradient  # P g
    double beta  # of `direction`; 0 after a restart
    Trial origin  # the loss at the current weights, and its slope along `direction`


cdef void update_direction(
    const TrainingState* training, ConjugateState* state, double beta
) noexcept nogil:
    """Set the direction to beta * direction - P g, and update the slope along it."""
    cdef float factor = <float>beta
    cdef float previous_term
    cdef Py_ssize_t index
    for index in range(training.weight_count):
        # A restart must also discard an old direction that is not finite.
        previous_term = factor * state.direction[index] if factor else 0
        state.direction[index] = previous_term - state.preconditioned_gradient[index]
    state.beta = beta
    state.origin.slope = compute_dot(training.gradient, state.direction, training.weight_count)


cdef void choose_next_direction(TrainingState* training, ConjugateState* state) noexcept nogil:
    """Adopt the gradient at the accepted step, and compute the next direction.

    beta = (g1 - g0) . P g1 / (g0 . P g0), for the old gradient g0 and the new gradient g1.
    """
    cdef Py_ssize_t size = training.weight_count
    cdef const float* old_gradient = training.gradient
    cdef const float* new_gradient = state.search.trial_gradient
    cdef float* preconditioned = state.preconditioned_gradient

    cdef double denominator = compute_dot(old_gradient, preconditioned, size)
    apply_preconditioner(
        &state.preconditioner, training.objective.network, new_gradient, preconditioned
    )
    cdef double numerator = (
        compute_dot(new_gradient, preconditioned, size)
        - compute_dot(old_gradient, preconditioned, size)
    )
    memcpy(training.gradient, new_gradient, size * sizeof(float))

    update_direction(training, state, beta=numerator / denominator)
    if not (state.beta > 0 and state.origin.slope < 0):
        update_direction(training, state, beta=0)


cdef bint start_descent(TrainingState* training, ConjugateState* state) noexcept nogil:
    """Evaluate the initial weights and set the first direction. Return False if there is none."""
    cdef double loss = evaluate_objective(&training.objective, training.weights, training.gradient)
    if not start_full_batch_training(training, loss):
        return False
    state.origin = Trial(step=0, loss=loss, slope=0)
    update_preconditioner(
        &state.preconditioner, &training.objective, training.weights, is_first_update=True
    )
    apply_preconditioner(
        &state.preconditioner, training.objective.network, training.gradient,
        state.preconditioned_gradient,
    )
    update_direction(training, state, beta=0)
    return True


cdef inline double compute_unit_step(const float* direction, Py_ssize_t size) noexcept nogil:
    """Return the step along `direction` that moves the weights by a distance of 1."""
    return min(1 / sqrt(compute_dot(direction, direction, size)), MAX_INITIAL_STEP)


cdef void run_conjugate_gradients(TrainingState* training, void* state_pointer) noexcept nogil:
    """Search along one line in each iteration. This is an `Optimiser`."""
    cdef ConjugateState* state = <ConjugateState*>state_pointer
    cdef double first_step = 0  # of the next line search; 0 if there is no estimate
    cdef double first_order_change
    cdef Trial accepted
    if not start_descent(training, state):
        return
    while True:
        if not (first_step > 0 and isfinite(first_step)):
            first_step = compute_unit_step(state.direction, training.weight_count)
        accepted = search_line(&state.search, state.origin, first_step)
        if is_cancelled(training):
            return
        if accepted.step == 0 and state.beta != 0:  # the search failed, so restart
            discard_cached_sums(&state.search)
            update_direction(training, state, beta=0)
            first_step = 0
            continue
        if accepted.step == 0:  # the search failed even after a restart
            if training.iteration_count == 0:
                finish_iteration(training, state.origin.loss)
            training.stop_reason = NO_PROGRESS
            return

        memcpy(training.weights, state.search.trial_weights, training.weight_count * sizeof(float))
        if finish_iteration(training, accepted.loss):
            return
        if training.iteration_count % ITERATIONS_PER_REFRESH == 0:
            discard_cached_sums(&state.search)
            update_preconditioner(
                &state.preconditioner, &training.objective, training.weights, is_first_update=False
            )

        first_order_change = accepted.step * state.origin.slope
        state.origin.loss = accepted.loss
        choose_next_direction(training, state)
        if state.origin.slope == 0:
            training.stop_reason = ZERO_GRADIENT
            return
        # Assume the same first-order change as on the last line (Nocedal and Wright, section 3.5).
        first_step = min(first_order_change / state.origin.slope, MAX_STEP_GROWTH * accepted.step)


def train_conjugate_gradients(Trainer trainer not None, bint use_preconditioner):
    """Train by full-batch conjugate gradients, and return the history and the stop reason."""
    cdef TrainingState* training = &trainer.state
    cdef ConjugateState state
    pack_dataset(&training.objective.data, trainer.pool.arena)
    state.direction = trainer.allocate_zeros()
    state.preconditioned_gradient = trainer.allocate_zeros()
    state.preconditioner.layer_count = 0  # the identity
    if use_preconditioner:
        init_preconditioner(&state.preconditioner, &training.objective, trainer.pool.arena)
    init_line_search(&state.search, training, state.direction, trainer.pool.arena)
    return trainer.run_optimiser(run_conjugate_gradients, &state)
