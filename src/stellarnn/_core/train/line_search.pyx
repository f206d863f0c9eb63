"""Find a step along the line W + step * D that satisfies the strong Wolfe conditions.

The first layer's weighted sums are linear in the step: X (W + step * D) = X W + step * X D. Both
products are cached for every row, so a trial never reads X, and the first layer's gradient is
computed only for the accepted step. If that layer has more outputs than inputs, the caches would
be larger than the data, so each trial evaluates the whole objective instead.
"""

from libc.math cimport copysign, fabs, isfinite, sqrt
from libc.string cimport memset

from ..base.buffers cimport Arena
from ..base.panel cimport PANEL_WIDTH, count_lanes, count_panels
from ..base.products cimport PanelSequence, compute_dot, skip_prefetch
from ..base.simd cimport LANES, load, mul_add, splat, store, vfloat
from ..base.thread_pool cimport IndexRange
from ..base.vector_math cimport sum_lanes
from ..net.layers cimport Layer, Topology, apply_layer
from .objective cimport (
    Block, LossSums, Objective, add_first_layer_gradient, add_later_layer_gradients,
    apply_weight_decay, average_over_rows, count_block_panel_rows, evaluate_objective,
    finish_panel_passes, get_next_packed_panel,
)
from .trainer cimport TrainingState


# The constants c1 and c2 of the Wolfe conditions.
cdef double SUFFICIENT_DECREASE = 1e-4
cdef double CURVATURE_TOLERANCE = 0.2

# Limits on the next trial, in units of the distance between the two trials that it is based on.
# The defaults apply if the cubic through those trials has no usable minimum.
cdef double MIN_INTERPOLATION = 0.02
cdef double MAX_INTERPOLATION = 0.95
cdef double DEFAULT_INTERPOLATION = 0.1
cdef double MIN_EXTRAPOLATION = 0.1
cdef double MAX_EXTRAPOLATION = 8
cdef double DEFAULT_EXTRAPOLATION = 4

cdef enum:
    MAX_TRIALS = 30


cdef int init_line_search(
    LineSearch* search, TrainingState* training, const float* direction, Arena arena
) except -1:
    """Prepare searches from `training.weights` along `direction`, which change between calls."""
    cdef const Layer* first_layer = &training.objective.network.layers[0]
    search.objective = &training.objective
    search.objective.task_context = search
    search.origin = training.weights
    search.direction = direction
    search.trial_weights = arena.allocate_floats(training.weight_count)
    search.trial_gradient = arena.allocate_floats(training.weight_count)
    search.cache_panel_size = first_layer.output_count * PANEL_WIDTH
    search.origin_sums = NULL
    discard_cached_sums(search)
    if first_layer.output_count > first_layer.input_count:
        return 0

    cdef Py_ssize_t panel_count = count_panels(training.objective.data.row_count)
    cdef Py_ssize_t cache_size = panel_count * search.cache_panel_size
    cdef float* caches = arena.allocate_floats(3 * cache_size)
    memset(caches, 0, 3 * cache_size * sizeof(float))
    search.origin_sums = caches
    search.direction_sums = caches + cache_size
    search.first_layer_deltas = caches + 2 * cache_size
    return 0


cdef inline void add_scaled(
    const float* base, float scale, const float* change, float* result, Py_ssize_t size
) noexcept nogil:
    """Set `result` to base + scale * change."""
    cdef Py_ssize_t vector, index
    for vector in range(size // LANES):
        index = vector * LANES
        store(result + index, mul_add(splat(scale), load(change + index), load(base + index)))
    for index in range(size - size % LANES, size):
        result[index] = base[index] + scale * change[index]


cdef inline Py_ssize_t get_cache_offset(
    const LineSearch* search, const Block* block, Py_ssize_t panel_index
) noexcept nogil:
    """Return the offset, in each cache, of one of the panels of `block`."""
    return (block.first_row // PANEL_WIDTH + panel_index) * search.cache_panel_size


cdef inline void update_cached_sums(
    const LineSearch* search, const float* example_panel, Py_ssize_t cache_offset,
    Py_ssize_t lane_count,
) noexcept nogil:
    """Compute X W and X D of one panel for a new line."""
    cdef const Layer* first_layer = &search.objective.network.layers[0]
    cdef float* origin_sums = search.origin_sums + cache_offset
    cdef float* direction_sums = search.direction_sums + cache_offset
    if isfinite(search.previous_step):
        add_scaled(
            origin_sums, search.previous_step, direction_sums, origin_sums, search.cache_panel_size
        )
    else:
        apply_layer(
            first_layer, search.origin, example_panel, origin_sums, lane_count, skip_prefetch()
        )
    apply_layer(
        first_layer, search.direction, example_panel, direction_sums, lane_count,
        get_next_packed_panel(&search.objective.data, example_panel),
    )


cdef inline float cache_deltas(
    const LineSearch* search, const float* deltas, Py_ssize_t cache_offset, Py_ssize_t lane_count
) noexcept nogil:
    """Cache one panel's first-layer `deltas`, and return that layer's part of the slope.

    That part is the dot product of the deltas and X D.
    """
    cdef float* cached_deltas = search.first_layer_deltas + cache_offset
    cdef const float* direction_sums = search.direction_sums + cache_offset
    cdef vfloat slope = splat(0)
    cdef vfloat delta
    cdef Py_ssize_t line, vector, offset
    for line in range(search.cache_panel_size // PANEL_WIDTH):
        for vector in range(lane_count // LANES):
            offset = line * PANEL_WIDTH + vector * LANES
            delta = load(deltas + offset)
            store(cached_deltas + offset, delta)
            slope = mul_add(delta, load(direction_sums + offset), slope)
    return sum_lanes(slope)


cdef void evaluate_trial_block(const Objective* objective, Block* block) noexcept nogil:
    """Add the loss, the first layer's slope and the later layers' gradients, as a `BlockTask`."""
    cdef const LineSearch* search = <const LineSearch*>objective.task_context
    cdef const float* example_panel
    cdef Py_ssize_t panel_index, cache_offset, values_offset, lane_count
    for panel_index in range(count_panels(block.row_count)):
        cache_offset = get_cache_offset(search, block, panel_index)
        values_offset = panel_index * objective.network.values_size
        lane_count = count_lanes(count_block_panel_rows(block, panel_index))
        if search.is_first_trial:
            example_panel = block.example_panels + panel_index * objective.data.panel_size
            update_cached_sums(search, example_panel, cache_offset, lane_count)
        add_scaled(
            search.origin_sums + cache_offset, search.trial_step,
            search.direction_sums + cache_offset, block.values + values_offset,
            search.cache_panel_size,
        )
        finish_panel_passes(objective, block, panel_index)
        block.sums.slope += cache_deltas(
            search, block.deltas + values_offset, cache_offset, lane_count
        )
    add_later_layer_gradients(objective, block)


cdef void add_cached_gradient(const Objective* objective, Block* block) noexcept nogil:
    """Add the first layer's gradient from the cached deltas, as a `BlockTask`."""
    cdef const LineSearch* search = <const LineSearch*>objective.task_context
    cdef const float* deltas = search.first_layer_deltas + get_cache_offset(search, block, 0)
    add_first_layer_gradient(objective, block, PanelSequence(deltas, search.cache_panel_size))


cdef inline Py_ssize_t count_first_layer_weights(const Topology* network) noexcept nogil:
    """Return the number of weights in the first layer, including its biases."""
    return (network.input_count + 1) * network.layers[0].output_count


cdef inline LossSums evaluate_with_caches(LineSearch* search) noexcept nogil:
    """Return the loss and slope of the latest trial. The gradient omits the first layer."""
    cdef Objective* objective = search.objective
    cdef const Topology* network = objective.network
    cdef const float* weights = search.trial_weights
    cdef float* gradient = search.trial_gradient
    cdef IndexRange later_weights = IndexRange(
        count_first_layer_weights(network), network.weight_count
    )

    cdef LossSums sums = average_over_rows(
        objective, evaluate_trial_block, weights, later_weights, gradient
    )
    search.is_first_trial = False
    sums.loss += apply_weight_decay(objective, weights, NULL, first_layer=0, stop_layer=1)
    sums.loss += apply_weight_decay(
        objective, weights, gradient, first_layer=1, stop_layer=network.layer_count
    )
    # The slope still lacks the first layer's decay, and everything from the later layers.
    cdef Py_ssize_t decayed_count = network.input_count * network.layers[0].output_count
    sums.slope += objective.decay * compute_dot(weights, search.direction, decayed_count)
    sums.slope += compute_dot(
        gradient + later_weights.start, search.direction + later_weights.start,
        later_weights.stop - later_weights.start,
    )
    return sums


cdef Trial try_step(LineSearch* search, double step) noexcept nogil:
    """Move the trial weights to W + step * D, and return the loss and slope there."""
    cdef Py_ssize_t size = search.objective.network.weight_count
    cdef LossSums sums
    search.trial_step = <float>step
    add_scaled(search.origin, search.trial_step, search.direction, search.trial_weights, size)
    if search.origin_sums != NULL:
        sums = evaluate_with_caches(search)
    else:
        sums.loss = evaluate_objective(
            search.objective, search.trial_weights, search.trial_gradient
        )
        sums.slope = compute_dot(search.trial_gradient, search.direction, size)
    return Trial(step, sums.loss, sums.slope)


cdef void accept_latest_trial(LineSearch* search) noexcept nogil:
    """Complete `trial_gradient`, and remember the step for the next line."""
    cdef Objective* objective = search.objective
    cdef IndexRange first_layer = IndexRange(0, count_first_layer_weights(objective.network))
    if search.origin_sums != NULL:
        average_over_rows(
            objective, add_cached_gradient, search.trial_weights, first_layer, search.trial_gradient
        )
        apply_weight_decay(
            objective, search.trial_weights, search.trial_gradient, first_layer=0, stop_layer=1
        )
    search.previous_step = search.trial_step


cdef double find_cubic_minimum(Trial a, Trial b) noexcept nogil:
    """Return the step at the minimum of the cubic through two trials, or NaN if it has none.

    This is equation 3.59 of Nocedal and Wright 2006, in their notation.
    """
    cdef double d1 = a.slope + b.slope - 3 * (a.loss - b.loss) / (a.step - b.step)
    cdef double d2 = copysign(sqrt(d1 * d1 - a.slope * b.slope), b.step - a.step)
    return b.step - (b.step - a.step) * (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2)


cdef double choose_next_step(Trial best, Trial other, bint is_bracketed) noexcept nogil:
    """Return a step between `best` and `other` if they bracket a minimum, or else beyond `best`."""
    cdef double distance = other.step - best.step
    # The position of the new step: 0 is `best`, 1 is `other`, and a negative one extrapolates.
    cdef double position = (find_cubic_minimum(best, other) - best.step) / distance
    if is_bracketed:
        if isfinite(position):
            position = max(min(position, MAX_INTERPOLATION), MIN_INTERPOLATION)
        else:
            position = DEFAULT_INTERPOLATION
    elif position < 0:
        position = max(min(position, -MIN_EXTRAPOLATION), -MAX_EXTRAPOLATION)
    else:
        position = -DEFAULT_EXTRAPOLATION
    return best.step + distance * position


cdef inline bint has_sufficient_decrease(Trial trial, Trial start) noexcept nogil:
    """Return whether `trial` is finite and satisfies the first Wolfe (Armijo) condition."""
    cdef double max_loss = start.loss + SUFFICIENT_DECREASE * trial.step * start.slope
    return isfinite(trial.loss + trial.slope) and trial.loss <= max_loss


cdef Trial search_line(LineSearch* search, Trial start, double step) noexcept nogil:
    """Search from `start`, trying `step` first, by Nocedal and Wright's algorithms 3.5 and 3.6.

    Return the accepted trial, whose weights and gradient are left in `search`. Return `start` if
    no step lowers the loss, or if training is cancelled.
    """
    cdef Trial best = start  # the lowest loss among the trials with sufficient decrease
    cdef Trial other = start  # the other end of the bracket, or else the previous `best`
    cdef bint is_bracketed = False
    cdef Trial trial
    cdef int _attempt
    search.is_first_trial = True
    for _attempt in range(MAX_TRIALS):
        trial = try_step(search, step)
        if search.objective.pool.is_cancelled:
            return start
        if not (has_sufficient_decrease(trial, start) and trial.loss < best.loss):
            other = trial
            is_bracketed = True
        elif fabs(trial.slope) <= -CURVATURE_TOLERANCE * start.slope:
            accept_latest_trial(search)
            return trial
        else:
            if trial.slope * (trial.step - best.step) >= 0:  # the trial has passed a minimum
                other = best
                is_bracketed = True
            elif not is_bracketed:
                other = best
            best = trial
        step = choose_next_step(best, other, is_bracketed)
        if <float>step == <float>best.step:
            break

    # No step satisfies the curvature condition, so use the best one, if there is any.
    if not best.step > 0:
        return start
    trial = try_step(search, best.step)
    accept_latest_trial(search)
    return trial
