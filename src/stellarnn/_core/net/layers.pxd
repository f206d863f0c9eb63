from ..base.bfloat16 cimport count_pairs, get_padded_stride, multiply_pairs, pack_line_pairs
from ..base.products cimport PrefetchRange, Product, make_product, multiply_dense, skip_prefetch

# Both enums are in the order of the names in layers.pyx.
cdef enum Activation:
    TANH, SIGMOID, ELU

cdef enum Loss:
    SQUARED, GAUSSIAN, LAPLACE, CROSS_ENTROPY, PARTIAL_LABEL

# All offsets and sizes are in floats. layers.pyx describes the layouts that they refer to.
cdef struct Layer:
    Py_ssize_t input_count
    Py_ssize_t output_count
    Py_ssize_t weights_offset  # in the network's weights
    Py_ssize_t values_offset  # of the layer's outputs, in `values` and in `deltas`
    # The other three are 0 unless the layer uses bfloat16.
    Py_ssize_t forward_pairs_offset  # in the prepared weights
    Py_ssize_t backward_pairs_offset  # in the prepared weights
    Py_ssize_t pair_buffer_offset  # of the pair buffer in `values`, from the layer's outputs

# The shape of a network, without its weights.
cdef struct Topology:
    int layer_count
    Layer* layers
    Activation activation  # of every layer but the last, which is linear
    Loss loss
    Py_ssize_t input_count
    Py_ssize_t output_count
    Py_ssize_t target_count  # half of output_count if the network also predicts variances
    Py_ssize_t weight_count
    Py_ssize_t prepared_size  # of the prepared weights; 0 if no layer uses bfloat16
    Py_ssize_t input_panel_size  # of the inputs and a line of ones
    Py_ssize_t values_size  # of `values` for one panel
    Py_ssize_t outputs_offset  # of the last layer's outputs in `values`

cdef const float* prepare_weights(
    const Topology* network, const float* weights, bint needs_gradient, float* buffer
) noexcept nogil
cdef void finish_forward_pass(
    const Topology* network, const float* weights, float* values, Py_ssize_t lane_count
) noexcept nogil
cdef void run_backward_pass(
    const Topology* network, const float* weights, float* values, float* deltas,
    Py_ssize_t lane_count,
) noexcept nogil


cdef inline bint is_classifier(const Topology* network) noexcept nogil:
    return network.loss == CROSS_ENTROPY or network.loss == PARTIAL_LABEL


cdef inline bint is_bfloat16_layer(const Layer* layer) noexcept nogil:
    return layer.forward_pairs_offset != 0


cdef inline Product make_layer_product(
    const Layer* layer, const float* weights, const float* inputs, float* outputs
) noexcept nogil:
    """Return the product that computes the weighted sums of `layer`, including its bias."""
    cdef Product product = make_product(
        inputs, outputs, weights + layer.weights_offset,
        term_count=layer.input_count, term_stride=layer.output_count, output_stride=1,
    )
    product.bias = product.weights + layer.input_count * layer.output_count
    return product


cdef inline void apply_layer_to_pairs(
    const Layer* layer, const float* weights, float* outputs, Py_ssize_t lane_count,
    PrefetchRange upcoming,
) noexcept nogil:
    """Compute the weighted sums of a bfloat16 layer whose inputs are in the pair buffer."""
    cdef float* pair_buffer = outputs + layer.pair_buffer_offset
    cdef Product product = make_layer_product(layer, weights, pair_buffer, outputs)
    product.weights = weights + layer.forward_pairs_offset
    product.term_count = count_pairs(layer.input_count)
    product.term_stride = get_padded_stride(layer.output_count)
    multiply_pairs(&product, layer.output_count, lane_count, upcoming)


cdef inline void apply_layer(
    const Layer* layer, const float* weights, const float* inputs, float* outputs,
    Py_ssize_t lane_count, PrefetchRange upcoming,
) noexcept nogil:
    """Compute the weighted sums of `layer` for the panel `inputs`, without the activation."""
    cdef Product product = make_layer_product(layer, weights, inputs, outputs)
    if is_bfloat16_layer(layer):
        pack_line_pairs(inputs, layer.input_count, lane_count, outputs + layer.pair_buffer_offset)
        apply_layer_to_pairs(layer, weights, outputs, lane_count, upcoming)
    else:
        multiply_dense(&product, layer.output_count, lane_count, upcoming)


cdef inline float* run_forward_pass(
    const Topology* network, const float* weights, const float* inputs, float* values,
    Py_ssize_t lane_count,
) noexcept nogil:
    """Run the network on the panel `inputs`, and return the output lines, within `values`."""
    apply_layer(&network.layers[0], weights, inputs, values, lane_count, skip_prefetch())
    finish_forward_pass(network, weights, values, lane_count)
    return values + network.outputs_offset
