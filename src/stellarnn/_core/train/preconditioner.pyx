"""Precondition gradients with Kronecker-factored curvature (after Martens and Grosse 2015).

Neighbouring samples of a spectrum are nearly collinear, so the loss is very ill-conditioned. A
layer's curvature is roughly the Kronecker product of A, the second moments of its inputs, and D,
those of its deltas. Searching along inv(A) G inv(D) in place of the layer's gradient G improves
the conditioning, and changes neither the loss nor its minima.
"""

from libc.string cimport memcpy, memset

from ..base.buffers cimport Arena, ceil_div, real
from ..base.panel cimport count_lanes
from ..base.products cimport PanelSequence, add_outer_product
from ..base.thread_pool cimport should_cancel
from ..net.layers cimport Layer, Topology
from .objective cimport (
    BLOCK_ROWS, Block, Objective, make_worker_block, run_block_passes, select_block,
)


cdef enum:
    MAX_FACTOR_SIZE = 513  # the cost of an inverse grows with the cube of its size
    MAX_SAMPLED_BLOCKS = 8

# Added to the diagonal, relative to its mean, so that directions of pure noise are not amplified.
cdef double DAMPING = 1e-2
# A pivot outside this range means that the moments have vanished or overflowed.
cdef double MIN_PIVOT = 1e-15
cdef double MAX_PIVOT = 1e15


cdef KroneckerFactor allocate_factor(Py_ssize_t size, Arena arena) except *:
    cdef KroneckerFactor factor
    factor.size = size
    factor.moments = arena.allocate_floats((size + 1) * size)
    factor.inverse = arena.allocate_doubles(size * size)
    return factor


cdef int init_preconditioner(
    Preconditioner* preconditioner, const Objective* objective, Arena arena
) except -1:
    """Allocate the factors, unless one would be larger than MAX_FACTOR_SIZE or the row count.

    In that case `preconditioner` is left unchanged.
    """
    cdef const Layer* layers = objective.network.layers
    cdef int layer_count = objective.network.layer_count
    cdef Py_ssize_t max_size = 0
    cdef int index
    for index in range(layer_count):
        max_size = max(max_size, layers[index].input_count + 1, layers[index].output_count)
    if max_size > MAX_FACTOR_SIZE or max_size > objective.data.row_count:
        return 0

    cdef Py_ssize_t factor_bytes = layer_count * sizeof(KroneckerFactor)
    preconditioner.layer_count = layer_count
    preconditioner.input_factors = <KroneckerFactor*>arena.allocate(factor_bytes)
    preconditioner.delta_factors = <KroneckerFactor*>arena.allocate(factor_bytes)
    preconditioner.left_product = arena.allocate_doubles(max_size * max_size)
    preconditioner.result_row = arena.allocate_doubles(max_size)
    for index in range(layer_count):
        preconditioner.input_factors[index] = allocate_factor(layers[index].input_count + 1, arena)
        preconditioner.delta_factors[index] = allocate_factor(layers[index].output_count, arena)
    return 0


cdef inline void clear_moments(KroneckerFactor* factor) noexcept nogil:
    memset(factor.moments, 0, (factor.size + 1) * factor.size * sizeof(float))


cdef inline void add_moments(
    KroneckerFactor* factor, const float* lines, Py_ssize_t stride, Py_ssize_t lane_count
) noexcept nogil:
    """Add the outer product of `factor.size` `lines` with themselves, in panels `stride` apart."""
    cdef PanelSequence panels = PanelSequence(lines, stride)
    # The outer product needs at least two rows. The panels and `moments` both have an extra one.
    add_outer_product(panels, max(factor.size, 2), panels, factor.size, lane_count, factor.moments)


cdef double compute_mean_diagonal(const KroneckerFactor* factor) noexcept nogil:
    cdef double trace = 0
    cdef Py_ssize_t index
    for index in range(factor.size):
        trace += factor.moments[index * factor.size + index]
    return trace / factor.size


cdef bint invert_in_place(double* matrix, Py_ssize_t size) noexcept nogil:
    """Invert a positive definite matrix by Gauss-Jordan elimination, which needs no row swaps.

    Return False if a pivot is out of range.
    """
    cdef double* pivot_row
    cdef double scale
    cdef Py_ssize_t pivot, row, column
    for pivot in range(size):
        pivot_row = matrix + pivot * size
        if not MIN_PIVOT < pivot_row[pivot] < MAX_PIVOT:
            return False
        scale = 1 / pivot_row[pivot]
        pivot_row[pivot] = 1
        for column in range(size):
            pivot_row[column] *= scale
        for row in range(size):
            if row == pivot:
                continue
            scale = matrix[row * size + pivot]
            matrix[row * size + pivot] = 0
            for column in range(size):
                matrix[row * size + column] -= scale * pivot_row[column]
    return True


cdef void update_inverse(KroneckerFactor* factor, double divisor) noexcept nogil:
    """Set `factor.inverse` to the inverse of the damped moments / `divisor`.

    If the moments have vanished or overflowed, set it to the identity.
    """
    cdef Py_ssize_t size = factor.size
    cdef double damping = DAMPING * compute_mean_diagonal(factor) / divisor
    cdef Py_ssize_t index
    for index in range(size * size):
        factor.inverse[index] = factor.moments[index] / divisor
    for index in range(size):
        factor.inverse[index * size + index] += damping
    if not invert_in_place(factor.inverse, size):
        memset(factor.inverse, 0, size * size * sizeof(double))
        for index in range(size):
            factor.inverse[index * size + index] = 1


cdef inline void add_block_moments(
    Preconditioner* preconditioner, const Objective* objective, const Block* block,
    bint is_first_update,
) noexcept nogil:
    """Add the moments of the inputs and deltas in `block` to each layer's factors."""
    cdef const Layer* layers = objective.network.layers
    cdef Py_ssize_t stride = objective.network.values_size
    cdef Py_ssize_t lane_count = count_lanes(block.row_count)
    cdef const float* lines
    cdef int index
    if is_first_update:
        add_moments(
            &preconditioner.input_factors[0], block.example_panels, objective.data.panel_size,
            lane_count,
        )
    for index in range(preconditioner.layer_count):
        lines = block.deltas + layers[index].values_offset
        add_moments(&preconditioner.delta_factors[index], lines, stride, lane_count)
        if index > 0:
            lines = block.values + layers[index - 1].values_offset
            add_moments(&preconditioner.input_factors[index], lines, stride, lane_count)


cdef Py_ssize_t measure_moments(
    Preconditioner* preconditioner, Objective* objective, const float* weights,
    bint is_first_update,
) noexcept nogil:
    """Sum the moments over evenly spaced blocks, on this thread. Return the number of lanes."""
    cdef int index
    for index in range(preconditioner.layer_count):
        clear_moments(&preconditioner.delta_factors[index])
        if index > 0 or is_first_update:
            clear_moments(&preconditioner.input_factors[index])

    cdef Py_ssize_t block_count = ceil_div(objective.data.row_count, BLOCK_ROWS)
    cdef Py_ssize_t sample_count = min(block_count, <Py_ssize_t>MAX_SAMPLED_BLOCKS)
    cdef Py_ssize_t total_lanes = 0
    cdef Py_ssize_t sample
    cdef Block block = make_worker_block(objective, 0)
    block.gradient = objective.chunk_gradients  # never written; it enables the backward pass
    objective.weights = weights
    for sample in range(sample_count):
        if should_cancel(&objective.pool.workers[0]):
            break
        select_block(objective, &block, sample * block_count // sample_count)
        run_block_passes(objective, &block)
        add_block_moments(preconditioner, objective, &block, is_first_update)
        total_lanes += count_lanes(block.row_count)
    return total_lanes


cdef void update_preconditioner(
    Preconditioner* preconditioner, Objective* objective, const float* weights,
    bint is_first_update,
) noexcept nogil:
    """Estimate and invert the factors at `weights`.

    The first layer's inputs never change, so only the first update measures their factor.
    """
    cdef int layer_count = preconditioner.layer_count
    if layer_count == 0:
        return
    cdef Py_ssize_t lane_count = measure_moments(
        preconditioner, objective, weights, is_first_update
    )
    # Deltas are taken relative to the last layer's, so steps keep their scale as the loss falls.
    cdef double delta_scale = compute_mean_diagonal(&preconditioner.delta_factors[layer_count - 1])
    cdef int index
    for index in range(layer_count):
        update_inverse(&preconditioner.delta_factors[index], delta_scale)
        if index > 0 or is_first_update:
            update_inverse(&preconditioner.input_factors[index], lane_count)


cdef inline void multiply_by_inverse(
    const KroneckerFactor* factor, const real* values, Py_ssize_t stride, double* result
) noexcept nogil:
    """Set `result` to the row vector of `values`, `stride` apart, times `factor.inverse`."""
    cdef Py_ssize_t size = factor.size
    cdef double value
    cdef Py_ssize_t row, column
    memset(result, 0, size * sizeof(double))
    for row in range(size):
        value = values[row * stride]
        for column in range(size):
            result[column] += value * factor.inverse[row * size + column]


cdef void apply_preconditioner(
    const Preconditioner* preconditioner, const Topology* network, const float* gradient,
    float* result,
) noexcept nogil:
    """Set `result` to inv(A) G inv(D) for each layer's part G of `gradient`."""
    if preconditioner.layer_count == 0:
        memcpy(result, gradient, network.weight_count * sizeof(float))
        return
    cdef double* left_product = preconditioner.left_product
    cdef double* result_row = preconditioner.result_row
    cdef const KroneckerFactor* input_factor
    cdef const KroneckerFactor* delta_factor
    cdef Py_ssize_t offset, row_count, column_count, row, column
    cdef int index
    for index in range(preconditioner.layer_count):
        input_factor = &preconditioner.input_factors[index]
        delta_factor = &preconditioner.delta_factors[index]
        offset = network.layers[index].weights_offset
        row_count = input_factor.size
        column_count = delta_factor.size
        # inv(A) is symmetric, so each column of G can be multiplied as a row vector.
        for column in range(column_count):
            multiply_by_inverse[float](
                input_factor, gradient + offset + column, column_count,
                left_product + column * row_count,
            )
        for row in range(row_count):
            multiply_by_inverse[double](delta_factor, left_product + row, row_count, result_row)
            for column in range(column_count):
                result[offset + row * column_count + column] = <float>result_row[column]
