"""Lay out the memory of a multilayer perceptron, as layers.pyx describes it, and predict."""

from libc.stdlib cimport free, malloc

from ..base.bfloat16 cimport count_pairs, get_padded_stride
from ..base.buffers cimport (
    CACHE_LINE_BYTES, FLOAT32, Arena, MatrixView, align_to_cache_line, allocate_matrix, get_data,
    get_unchecked_data, is_float_matrix, round_up_to_cache_lines, view_matrix,
)
from ..base.panel cimport PANEL_WIDTH, count_lanes, count_panel_rows, count_panels, store_panel
from ..base.simd cimport LANES, has_bfloat16
from ..base.thread_pool cimport run_parallel_loop
from .first_layer cimport apply_first_layer
from .layers cimport (
    GAUSSIAN, LAPLACE, Layer, Topology, finish_forward_pass, is_bfloat16_layer, is_classifier,
    prepare_weights,
)

from .layers import ACTIVATIONS, LOSSES


cdef enum:
    MIN_BFLOAT16_WIDTH = 24  # in a narrower layer, packing the inputs costs more than it saves


cdef struct PredictionJob:
    const Topology* network
    const float* weights  # prepared
    MatrixView X
    float* outputs  # (rows, outputs)


cdef inline Py_ssize_t get_input_scratch_size(const Topology* network) noexcept nogil:
    """Return the floats needed for a panel of inputs, or for its rows packed in bfloat16."""
    if not is_bfloat16_layer(&network.layers[0]):
        return network.input_panel_size
    cdef Py_ssize_t packed_size = PANEL_WIDTH * get_padded_stride(count_pairs(network.input_count))
    return max(network.input_panel_size, packed_size)


cdef inline Py_ssize_t get_scratch_size(const Topology* network) noexcept nogil:
    return get_input_scratch_size(network) + network.values_size


cdef void predict_panel(
    const void* job_pointer, Py_ssize_t panel_index, float* scratch
) noexcept nogil:
    """Predict one panel of a `PredictionJob`. `scratch` holds the inputs, and then `values`."""
    cdef const PredictionJob* job = <const PredictionJob*>job_pointer
    cdef const Topology* network = job.network
    cdef Py_ssize_t first_row = panel_index * PANEL_WIDTH
    cdef Py_ssize_t row_count = count_panel_rows(job.X.row_count, first_row)
    cdef float* values = scratch + get_input_scratch_size(network)
    apply_first_layer(
        &network.layers[0], job.weights, &job.X, row_order=NULL, first_row=first_row,
        row_count=row_count, panel=scratch, keep_panel=False, outputs=values,
    )
    finish_forward_pass(network, job.weights, values, count_lanes(row_count))
    store_panel(
        values + network.outputs_offset, network.output_count, row_count,
        job.outputs + first_row * network.output_count, network.output_count,
    )


cdef int init_layers(Topology* network, widths) except -1:
    """Set the sizes and offsets of each layer, and the totals, from the layer `widths`."""
    cdef Layer* layer
    cdef int index
    network.weight_count = 0
    network.values_size = 0
    for index in range(network.layer_count):
        layer = &network.layers[index]
        layer[0] = Layer(
            input_count=widths[index], output_count=widths[index + 1],
            weights_offset=network.weight_count, values_offset=network.values_size,
            forward_pairs_offset=0, backward_pairs_offset=0, pair_buffer_offset=0,
        )
        network.weight_count += (layer.input_count + 1) * layer.output_count
        network.values_size += (layer.output_count + 1) * PANEL_WIDTH

    cdef const Layer* last_layer = &network.layers[network.layer_count - 1]
    network.input_count = network.layers[0].input_count
    network.input_panel_size = (network.input_count + 1) * PANEL_WIDTH
    network.output_count = last_layer.output_count
    network.outputs_offset = last_layer.values_offset
    return 0


cdef void enable_bfloat16(Topology* network) noexcept:
    """Reserve packed weights for each wide layer, and one pair buffer at the end of `values`."""
    # pack_weight_pairs reads up to one vector past the float32 weights.
    cdef Py_ssize_t offset = round_up_to_cache_lines(network.weight_count) + LANES
    cdef Py_ssize_t max_width = 0
    cdef Layer* layer
    cdef int index
    for index in range(network.layer_count):
        layer = &network.layers[index]
        if min(layer.input_count, layer.output_count) < MIN_BFLOAT16_WIDTH:
            continue
        layer.pair_buffer_offset = network.values_size - layer.values_offset
        layer.forward_pairs_offset = offset
        offset += count_pairs(layer.input_count) * get_padded_stride(layer.output_count)
        layer.backward_pairs_offset = offset
        if index > 0:  # nothing is propagated back through the first layer
            offset += layer.input_count * get_padded_stride(count_pairs(layer.output_count))
        network.prepared_size = offset
        max_width = max(max_width, layer.input_count, layer.output_count)
    network.values_size += count_pairs(max_width) * PANEL_WIDTH


cdef PredictionJob make_prediction_job(Mlp mlp, weights, X) except *:
    """Return a job whose weights are not yet prepared, and which has no outputs yet."""
    cdef PredictionJob job
    job.network = &mlp.network
    job.weights = mlp.get_weights(weights)
    job.X = view_matrix(X, mlp.network.input_count)
    job.outputs = NULL
    return job


cdef class Mlp:
    """The topology of a multilayer perceptron. Its flat float32 weights are passed to each call.

    `widths` lists the number of inputs, and then each layer's number of outputs. `activation` is
    one of ACTIVATIONS, and `loss` one of LOSSES. `use_bfloat16` affects only the wide layers, and
    only if the processor supports it.
    """

    def __cinit__(self, widths, activation, loss, bint use_bfloat16=False):
        if len(widths) < 2 or min(widths) < 1:
            raise ValueError(f"widths must be two or more positive integers, got {widths}")
        cdef Topology* network = &self.network
        self.arena = Arena()
        network.activation = ACTIVATIONS.index(activation)
        network.loss = LOSSES.index(loss)
        network.layer_count = len(widths) - 1
        network.layers = <Layer*>self.arena.allocate(network.layer_count * sizeof(Layer))
        init_layers(network, widths)
        if network.loss in (GAUSSIAN, LAPLACE):  # a mean and a log variance for each target
            network.target_count = network.output_count // 2
        else:
            network.target_count = network.output_count
        if use_bfloat16 and has_bfloat16():
            enable_bfloat16(network)

    cdef float* get_weights(self, weights) except NULL:
        """Return the data of a float32 array that has one value for each weight."""
        return <float*>get_data(weights, FLOAT32, self.network.weight_count)

    def accepts_arrays(self, X, Y=..., /):
        """Return whether the kernels can take `X`, and the targets `Y`, without conversion.

        `Y` defaults to Ellipsis, which checks only `X`, so that Y=None can be rejected.
        """
        if not is_float_matrix(X, self.network.input_count):
            return False
        if Y is ...:
            return True
        if is_classifier(&self.network):  # class targets always need validation
            return False
        return is_float_matrix(Y, self.network.target_count) and len(X) == len(Y) > 0

    def predict_small_batch(self, weights, X):
        """Return the outputs, or None unless `X` is a float matrix of 1 to LANES rows.

        This is the low-latency path: it creates no threads and no arena, and keeps the GIL.
        """
        if not is_float_matrix(X, self.network.input_count) or not 0 < len(X) <= LANES:
            return None
        cdef PredictionJob job = make_prediction_job(self, weights, X)
        outputs = allocate_matrix(job.X.row_count, self.network.output_count)
        job.outputs = <float*>get_unchecked_data(outputs)

        cdef Py_ssize_t scratch_size = get_scratch_size(&self.network)
        cdef Py_ssize_t float_count = scratch_size + self.network.prepared_size
        cdef void* memory = malloc(float_count * sizeof(float) + CACHE_LINE_BYTES)
        if memory == NULL:
            raise MemoryError
        cdef float* scratch = <float*>align_to_cache_line(memory)
        job.weights = prepare_weights(
            &self.network, job.weights, needs_gradient=False, buffer=scratch + scratch_size
        )
        predict_panel(&job, 0, scratch)
        free(memory)
        return outputs

    def predict(self, weights, X, int thread_count):
        """Return the float32 outputs, of shape (rows, outputs), for `X` of shape (rows, inputs)."""
        cdef PredictionJob job = make_prediction_job(self, weights, X)
        outputs = allocate_matrix(job.X.row_count, self.network.output_count)
        job.outputs = <float*>get_unchecked_data(outputs)

        cdef Arena arena
        cdef float* buffer
        if self.network.prepared_size:
            arena = Arena()
            buffer = arena.allocate_floats(self.network.prepared_size)
            job.weights = prepare_weights(
                &self.network, job.weights, needs_gradient=False, buffer=buffer
            )
        run_parallel_loop(
            predict_panel, &job, count_panels(job.X.row_count), get_scratch_size(&self.network),
            thread_count,
        )
        return outputs
