"""Run the forward and backward passes of a multilayer perceptron on one panel.

Memory layout
-------------
weights
    For each layer in turn, a matrix of shape (inputs + 1, outputs) whose last row is the bias.
prepared weights
    What both passes read. Without bfloat16, these are the weights themselves. Otherwise they are
    a copy, followed by each bfloat16 layer's weights packed for the forward and backward passes.
values
    A panel with, for each layer in turn, one line per output and then a line of ones. The ones
    are the next layer's bias input, so one outer product gives the whole gradient of a layer.
    With bfloat16, the panel ends in a pair buffer, for the packed inputs of one layer at a time.
deltas
    The derivatives of the loss with respect to each layer's weighted sums, laid out as `values`.
"""

from libc.string cimport memcpy

from ..base.bfloat16 cimport (
    count_pairs, get_padded_stride, multiply_pairs, pack_line_pairs, pack_weight_pairs,
)
from ..base.panel cimport PANEL_WIDTH
from ..base.products cimport Product, make_product, multiply_dense, skip_prefetch
from ..base.simd cimport LANES, load, maximum, minimum, mul_add, splat, store, vfloat
from ..base.vector_math cimport compute_exp, compute_tanh, propagate_nan


ACTIVATIONS = ("tanh", "sigmoid", "elu")
LOSSES = ("squared", "gaussian", "laplace", "cross_entropy", "partial_label")

cdef enum:
    LINES_PER_PACKING = 16


cdef const float* prepare_weights(
    const Topology* network, const float* weights, bint needs_gradient, float* buffer
) noexcept nogil:
    """Return the prepared weights: `weights` itself, or `buffer`, of `prepared_size` floats."""
    if network.prepared_size == 0:
        return weights
    cdef const Layer* layer
    cdef float* backward_pairs
    cdef int index
    memcpy(buffer, weights, network.weight_count * sizeof(float))
    for index in range(network.layer_count):
        layer = &network.layers[index]
        if not is_bfloat16_layer(layer):
            continue
        backward_pairs = NULL
        if needs_gradient and index > 0:  # nothing is propagated back through the first layer
            backward_pairs = buffer + layer.backward_pairs_offset
        pack_weight_pairs(
            buffer + layer.weights_offset, layer.input_count, layer.output_count,
            buffer + layer.forward_pairs_offset, backward_pairs,
        )
    return buffer


cdef inline vfloat compute_activation(Activation activation, vfloat x) noexcept nogil:
    """Return the activation function at the weighted sum `x`."""
    cdef vfloat negative_part
    if activation == TANH:
        return compute_tanh(x)
    if activation == ELU:
        negative_part = compute_exp(minimum(x, splat(0))) - splat(1)
        return propagate_nan(x, maximum(x, splat(0)) + negative_part)
    # sigmoid(x) = tanh(x / 2) / 2 + 1 / 2
    return mul_add(compute_tanh(x * splat(0.5)), splat(0.5), splat(0.5))


cdef inline vfloat compute_activation_slope(Activation activation, vfloat value) noexcept nogil:
    """Return the derivative of the activation function, given its `value`."""
    if activation == TANH:
        return mul_add(-value, value, splat(1))
    if activation == ELU:
        return minimum(value + splat(1), splat(1))
    return mul_add(-value, value, value)


cdef inline void apply_activation(
    Activation activation, float* values, Py_ssize_t line_count, Py_ssize_t lane_count
) noexcept nogil:
    """Replace `line_count` lines of weighted sums by their activations."""
    cdef Py_ssize_t line, vector, offset
    if lane_count == PANEL_WIDTH:  # full lines are contiguous, so treat them as one
        lane_count *= line_count
        line_count = 1
    for line in range(line_count):
        for vector in range(lane_count // LANES):
            offset = line * PANEL_WIDTH + vector * LANES
            store(values + offset, compute_activation(activation, load(values + offset)))


cdef inline void apply_activation_slope(
    Activation activation, const float* values, float* deltas, Py_ssize_t line_count,
    Py_ssize_t lane_count,
) noexcept nogil:
    """Multiply `line_count` lines of `deltas` by the activation's derivative at `values`."""
    cdef vfloat slope
    cdef Py_ssize_t line, vector, offset
    if lane_count == PANEL_WIDTH:  # full lines are contiguous, so treat them as one
        lane_count *= line_count
        line_count = 1
    for line in range(line_count):
        for vector in range(lane_count // LANES):
            offset = line * PANEL_WIDTH + vector * LANES
            slope = compute_activation_slope(activation, load(values + offset))
            store(deltas + offset, load(deltas + offset) * slope)


cdef inline void activate_and_pack(
    Activation activation, float* values, Py_ssize_t line_count, Py_ssize_t lane_count,
    float* pairs,
) noexcept nogil:
    """Apply the activation, and pack each few lines into `pairs` while they are still cached."""
    cdef Py_ssize_t first_line = 0
    cdef Py_ssize_t count
    cdef float* lines
    while first_line < line_count:
        count = min(line_count - first_line, <Py_ssize_t>LINES_PER_PACKING)
        lines = values + first_line * PANEL_WIDTH
        apply_activation(activation, lines, count, lane_count)
        pack_line_pairs(lines, count, lane_count, pairs + first_line // 2 * PANEL_WIDTH)
        first_line += LINES_PER_PACKING


cdef void finish_forward_pass(
    const Topology* network, const float* weights, float* values, Py_ssize_t lane_count
) noexcept nogil:
    """Fill `values`, which must already start with the first layer's weighted sums."""
    cdef const Layer* layer
    cdef float* inputs = values
    cdef float* outputs
    cdef int index
    for index in range(1, network.layer_count):
        layer = &network.layers[index]
        outputs = values + layer.values_offset
        if is_bfloat16_layer(layer):
            activate_and_pack(
                network.activation, inputs, layer.input_count, lane_count,
                outputs + layer.pair_buffer_offset,
            )
            apply_layer_to_pairs(layer, weights, outputs, lane_count, skip_prefetch())
        else:
            apply_activation(network.activation, inputs, layer.input_count, lane_count)
            apply_layer(layer, weights, inputs, outputs, lane_count, skip_prefetch())
        inputs = outputs


cdef inline void apply_transposed_layer(
    const Layer* layer, const float* weights, float* output_deltas, float* input_deltas,
    Py_ssize_t lane_count,
) noexcept nogil:
    """Multiply `output_deltas` by the transposed weights of `layer`, into `input_deltas`."""
    cdef float* pair_buffer = output_deltas + layer.pair_buffer_offset
    cdef Py_ssize_t pair_count = count_pairs(layer.output_count)
    cdef Product product
    if is_bfloat16_layer(layer):
        pack_line_pairs(output_deltas, layer.output_count, lane_count, pair_buffer)
        product = make_product(
            pair_buffer, input_deltas, weights + layer.backward_pairs_offset,
            term_count=pair_count, term_stride=1, output_stride=get_padded_stride(pair_count),
        )
        multiply_pairs(&product, layer.input_count, lane_count, skip_prefetch())
    else:
        product = make_product(
            output_deltas, input_deltas, weights + layer.weights_offset,
            term_count=layer.output_count, term_stride=1, output_stride=layer.output_count,
        )
        multiply_dense(&product, layer.input_count, lane_count, skip_prefetch())


cdef void run_backward_pass(
    const Topology* network, const float* weights, float* values, float* deltas,
    Py_ssize_t lane_count,
) noexcept nogil:
    """Fill `deltas` back to the first layer. Those of the last layer must already be there."""
    cdef const Layer* layer
    cdef Py_ssize_t inputs_offset
    cdef int index
    for index in range(network.layer_count - 1, 0, -1):
        layer = &network.layers[index]
        inputs_offset = network.layers[index - 1].values_offset
        apply_transposed_layer(
            layer, weights, deltas + layer.values_offset, deltas + inputs_offset, lane_count
        )
        apply_activation_slope(
            network.activation, values + inputs_offset, deltas + inputs_offset, layer.input_count,
            lane_count,
        )
