"""Compute the training objective, which is the mean loss plus weight decay, and its gradient.

example panel
    A panel of training rows. Its lines are the inputs, a line of ones for the bias, the targets,
    and then the label weights and label variances if there are any.
block
    PANELS_PER_BLOCK consecutive panels. The forward and backward passes run panel by panel; one
    outer product per layer then adds the whole block to the gradient.
chunk
    Consecutive blocks that one worker sums into a separate gradient. There are at most
    MAX_CHUNKS. Their boundaries depend only on the number of rows, and they are added in order in
    double precision, so the result has the same bits for any number of threads.
"""

from libc.math cimport NAN
from libc.string cimport memset

from ..base.bfloat16 cimport add_paired_outer_product, get_outer_scratch_size
from ..base.buffers cimport (
    FLOAT32, Arena, allocate_vector, ceil_div, round_up_to_cache_lines, view_matrix,
)
from ..base.panel cimport (
    PANEL_WIDTH, count_lanes, count_panel_rows, count_panels, fill_line, load_panel,
)
from ..base.products cimport PanelSequence, add_outer_product, compute_dot
from ..base.thread_pool cimport (
    IndexRange, ThreadPool, Worker, get_worker_range, run_on_workers, should_cancel,
)
from ..net.first_layer cimport apply_first_layer
from ..net.layers cimport (
    Layer, Topology, apply_layer, finish_forward_pass, is_bfloat16_layer, prepare_weights,
    run_backward_pass,
)
from ..net.loss cimport LabelPanels, compute_panel_loss
from ..net.mlp cimport Mlp


cdef enum:
    REDUCTION_SIZE = 256  # weights whose chunk gradients are summed at a time, on the stack

cdef float[PANEL_WIDTH] ZERO_LINE  # static, and so initialised to zeros


cdef Dataset make_dataset(const Topology* network, arrays) except *:
    """Return a view of `arrays`: X, the targets, and the optional label weights and variances."""
    X, targets, label_weights, label_variances = arrays
    cdef Dataset data
    data.X = view_matrix(X, network.input_count)
    data.row_count = data.X.row_count
    data.targets = view_matrix(targets, network.target_count, data.row_count)
    data.label_weights = view_matrix(label_weights, network.target_count, data.row_count)
    data.label_variances = view_matrix(label_variances, network.target_count, data.row_count)
    if data.row_count == 0 or targets is None:
        raise ValueError("examples must have targets and at least one row")
    data.packed_panels = NULL
    data.row_order = NULL

    cdef Py_ssize_t label_size = network.target_count * PANEL_WIDTH
    data.targets_offset = network.input_panel_size
    data.panel_size = data.targets_offset + label_size
    data.label_weights_offset = data.panel_size
    if label_weights is not None:
        data.panel_size += label_size
    data.label_variances_offset = data.panel_size
    if label_variances is not None:
        data.panel_size += label_size
    return data


cdef void load_labels(
    const Dataset* data, Py_ssize_t first_row, Py_ssize_t row_count, float* panel
) noexcept nogil:
    """Fill all lines of an example panel that follow the inputs."""
    fill_line(panel + data.targets_offset - PANEL_WIDTH, 1)
    load_panel(&data.targets, data.row_order, first_row, row_count, panel + data.targets_offset)
    if data.label_weights.data != NULL:
        load_panel(
            &data.label_weights, data.row_order, first_row, row_count,
            panel + data.label_weights_offset,
        )
    if data.label_variances.data != NULL:
        load_panel(
            &data.label_variances, data.row_order, first_row, row_count,
            panel + data.label_variances_offset,
        )


cdef int pack_dataset(Dataset* data, Arena arena) except -1:
    """Transpose all rows once, for optimisers that pass over them in order many times."""
    cdef Py_ssize_t panel_count = count_panels(data.row_count)
    cdef Py_ssize_t panel_index, first_row, row_count
    cdef float* panel
    data.packed_panels = arena.allocate_floats(panel_count * data.panel_size)
    with nogil:
        for panel_index in range(panel_count):
            first_row = panel_index * PANEL_WIDTH
            row_count = count_panel_rows(data.row_count, first_row)
            panel = data.packed_panels + panel_index * data.panel_size
            load_panel(&data.X, NULL, first_row, row_count, panel)
            load_labels(data, first_row, row_count, panel)
    return 0


cdef Py_ssize_t get_block_scratch_size(const Topology* network, const Dataset* data) noexcept:
    """Return the number of floats that `make_worker_block` divides up."""
    cdef Py_ssize_t bfloat16_size = 0
    cdef const Layer* layer
    cdef int index
    for index in range(network.layer_count):
        layer = &network.layers[index]
        if is_bfloat16_layer(layer):
            bfloat16_size = max(
                bfloat16_size, get_outer_scratch_size(layer.input_count + 1, BLOCK_ROWS)
            )
    return PANELS_PER_BLOCK * (2 * network.values_size + data.panel_size) + bfloat16_size


cdef void fill_bias_lines(const Topology* network, float* block_values) noexcept:
    """Write the line of ones that follows each layer's outputs, in each panel of a block."""
    cdef const Layer* layer
    cdef float* values
    cdef int panel_index, layer_index
    for panel_index in range(PANELS_PER_BLOCK):
        values = block_values + panel_index * network.values_size
        for layer_index in range(network.layer_count):
            layer = &network.layers[layer_index]
            fill_line(values + layer.values_offset + layer.output_count * PANEL_WIDTH, 1)


cdef int init_objective(
    Objective* objective, const Topology* network, Dataset data, double decay, ThreadPool pool
) except -1:
    """Initialise `objective`, with memory from the arena of `pool`."""
    cdef int worker_count = pool.state.worker_count
    objective.network = network
    objective.data = data
    objective.decay = decay
    objective.pool = &pool.state
    objective.gradient_stride = round_up_to_cache_lines(network.weight_count)
    objective.scratch_size = get_block_scratch_size(network, &data)
    if worker_count > 1:
        # A core that strides over its panels prefetches several more, which would take cache lines
        # from the next worker. An untouched gap between the workers' scratch prevents that.
        objective.scratch_size *= 2

    cdef Py_ssize_t total_scratch_size = worker_count * objective.scratch_size
    cdef Py_ssize_t gradients_size = count_chunks(data.row_count) * objective.gradient_stride
    objective.scratch = pool.arena.allocate_floats(
        total_scratch_size + network.prepared_size + gradients_size
    )
    objective.prepared_weights = objective.scratch + total_scratch_size
    objective.chunk_gradients = objective.prepared_weights + network.prepared_size

    cdef int worker_index
    for worker_index in range(worker_count):
        fill_bias_lines(network, make_worker_block(objective, worker_index).values)
    return 0


cdef inline LabelPanels get_label_panels(const Dataset* data, const float* panel) noexcept nogil:
    """Return the labels in an example panel. Absent weights are 1, and absent variances 0."""
    cdef LabelPanels labels
    labels.targets = panel + data.targets_offset
    labels.weights = labels.targets - PANEL_WIDTH  # the line of ones
    labels.weight_stride = 0
    labels.variances = ZERO_LINE
    labels.variance_stride = 0
    if data.label_weights.data != NULL:
        labels.weights = panel + data.label_weights_offset
        labels.weight_stride = PANEL_WIDTH
    if data.label_variances.data != NULL:
        labels.variances = panel + data.label_variances_offset
        labels.variance_stride = PANEL_WIDTH
    return labels


cdef void finish_panel_passes(
    const Objective* objective, Block* block, Py_ssize_t panel_index
) noexcept nogil:
    """Continue from a panel's first-layer sums to its loss, and back to all of its deltas.

    The backward pass is skipped if `block.gradient` is NULL.
    """
    cdef const Topology* network = objective.network
    cdef const float* panel = block.example_panels + panel_index * objective.data.panel_size
    cdef float* values = block.values + panel_index * network.values_size
    cdef float* deltas = block.deltas + panel_index * network.values_size
    cdef Py_ssize_t row_count = count_block_panel_rows(block, panel_index)
    cdef LabelPanels labels = get_label_panels(&objective.data, panel)

    finish_forward_pass(network, objective.weights, values, count_lanes(row_count))
    block.sums.loss += compute_panel_loss(
        network, &labels, row_count, values + network.outputs_offset,
        deltas + network.outputs_offset,
    )
    if block.gradient != NULL:
        run_backward_pass(network, objective.weights, values, deltas, count_lanes(row_count))


cdef void run_block_passes(const Objective* objective, Block* block) noexcept nogil:
    """Run the forward and backward passes on each panel of `block`."""
    cdef const Dataset* data = &objective.data
    cdef const Layer* first_layer = &objective.network.layers[0]
    cdef Py_ssize_t panel_index, first_row, row_count
    cdef float* panel
    cdef float* values
    for panel_index in range(count_panels(block.row_count)):
        first_row = block.first_row + panel_index * PANEL_WIDTH
        row_count = count_block_panel_rows(block, panel_index)
        panel = block.example_panels + panel_index * data.panel_size
        values = block.values + panel_index * objective.network.values_size
        if data.packed_panels == NULL:
            apply_first_layer(
                first_layer, objective.weights, &data.X, data.row_order, first_row, row_count,
                panel, keep_panel=True, outputs=values,
            )
            load_labels(data, first_row, row_count, panel)
        else:
            apply_layer(
                first_layer, objective.weights, panel, values, count_lanes(row_count),
                get_next_packed_panel(data, panel),
            )
        finish_panel_passes(objective, block, panel_index)


cdef void add_layer_gradient(
    const Layer* layer, Block* block, PanelSequence inputs, PanelSequence deltas
) noexcept nogil:
    """Add the outer product of a layer's `inputs` and `deltas` to `block.gradient`."""
    cdef float* gradient = block.gradient + layer.weights_offset
    cdef Py_ssize_t input_lines = layer.input_count + 1  # the line of ones gives the bias
    cdef Py_ssize_t lane_count = count_lanes(block.row_count)
    if is_bfloat16_layer(layer):
        add_paired_outer_product(
            inputs, input_lines, deltas, layer.output_count, lane_count, block.bfloat16_scratch,
            gradient,
        )
    else:
        add_outer_product(inputs, input_lines, deltas, layer.output_count, lane_count, gradient)


cdef void add_first_layer_gradient(
    const Objective* objective, Block* block, PanelSequence deltas
) noexcept nogil:
    """Add the first layer's gradient, given its `deltas` for the rows of `block`."""
    cdef PanelSequence inputs = PanelSequence(block.example_panels, objective.data.panel_size)
    add_layer_gradient(&objective.network.layers[0], block, inputs, deltas)


cdef void add_later_layer_gradients(const Objective* objective, Block* block) noexcept nogil:
    """Add the gradients of all layers after the first."""
    cdef const Layer* layers = objective.network.layers
    cdef Py_ssize_t stride = objective.network.values_size
    cdef PanelSequence inputs, deltas
    cdef int index
    for index in range(1, objective.network.layer_count):
        inputs = PanelSequence(block.values + layers[index - 1].values_offset, stride)
        deltas = PanelSequence(block.deltas + layers[index].values_offset, stride)
        add_layer_gradient(&layers[index], block, inputs, deltas)


cdef void evaluate_block(const Objective* objective, Block* block) noexcept nogil:
    """Add the loss of `block`, and its gradient if requested. This is the default `BlockTask`."""
    run_block_passes(objective, block)
    if block.gradient != NULL:
        add_later_layer_gradients(objective, block)
        add_first_layer_gradient(
            objective, block, PanelSequence(block.deltas, objective.network.values_size)
        )


cdef void sum_worker_chunks(void* objective_pointer, Worker* worker) noexcept nogil:
    """Run the current task on every block of the chunks that belong to `worker`."""
    cdef Objective* objective = <Objective*>objective_pointer
    cdef Py_ssize_t block_count = ceil_div(objective.data.row_count, BLOCK_ROWS)
    cdef Py_ssize_t chunk_count = count_chunks(objective.data.row_count)
    cdef IndexRange chunks = get_worker_range(worker, chunk_count)
    cdef IndexRange gradient_range = objective.gradient_range
    cdef Py_ssize_t gradient_bytes = (gradient_range.stop - gradient_range.start) * sizeof(float)
    cdef Block block = make_worker_block(objective, worker.index)
    cdef Py_ssize_t chunk, first_block, stop_block, block_index
    for chunk in range(chunks.start, chunks.stop):
        block.sums = LossSums(0, 0)
        if gradient_range.stop > 0:
            block.gradient = objective.chunk_gradients + chunk * objective.gradient_stride
            memset(block.gradient + gradient_range.start, 0, gradient_bytes)
        first_block = block_count * chunk // chunk_count
        stop_block = block_count * (chunk + 1) // chunk_count
        for block_index in range(first_block, stop_block):
            if should_cancel(worker):
                return
            select_block(objective, &block, block_index)
            objective.task(objective, &block)
        objective.chunk_sums[chunk] = block.sums


cdef inline void reduce_chunk_gradients(
    const Objective* objective, Py_ssize_t chunk_count, double scale, float* gradient
) noexcept nogil:
    """Set the current range of `gradient` to `scale` times the sum of the chunks' gradients."""
    cdef double[REDUCTION_SIZE] totals
    cdef const float* chunk_gradient = objective.chunk_gradients
    cdef Py_ssize_t start = objective.gradient_range.start
    cdef Py_ssize_t stop = objective.gradient_range.stop
    cdef Py_ssize_t size, chunk, index
    if chunk_count == 1:  # a fast path for mini-batches
        for index in range(start, stop):
            gradient[index] = <float>(chunk_gradient[index] * scale)
        return

    while start < stop:
        size = min(stop - start, <Py_ssize_t>REDUCTION_SIZE)
        memset(totals, 0, size * sizeof(double))
        for chunk in range(chunk_count):
            chunk_gradient = objective.chunk_gradients + chunk * objective.gradient_stride + start
            for index in range(size):
                totals[index] += chunk_gradient[index]
        for index in range(size):
            gradient[start + index] = <float>(totals[index] * scale)
        start += size


cdef LossSums average_over_rows(
    Objective* objective, BlockTask task, const float* weights, IndexRange gradient_range,
    float* gradient,
) noexcept nogil:
    """Run `task` on every block, and return the sums divided by the row count; NaN if cancelled.

    The entries of `gradient` in `gradient_range` receive the mean gradient. The range (0, 0)
    requests no gradient.
    """
    objective.task = task
    objective.gradient_range = gradient_range
    objective.weights = prepare_weights(
        objective.network, weights, needs_gradient=gradient_range.stop > 0,
        buffer=objective.prepared_weights,
    )
    run_on_workers(objective.pool, sum_worker_chunks, objective)
    if objective.pool.is_cancelled:
        return LossSums(NAN, NAN)

    cdef Py_ssize_t chunk_count = count_chunks(objective.data.row_count)
    cdef double scale = 1.0 / objective.data.row_count
    reduce_chunk_gradients(objective, chunk_count, scale, gradient)
    cdef LossSums means = LossSums(0, 0)
    cdef Py_ssize_t chunk
    for chunk in range(chunk_count):
        means.loss += objective.chunk_sums[chunk].loss * scale
        means.slope += objective.chunk_sums[chunk].slope * scale
    return means


cdef double apply_weight_decay(
    const Objective* objective, const float* weights, float* gradient, int first_layer,
    int stop_layer,
) noexcept nogil:
    """Return the penalty decay * |W|**2 / 2, and add its gradient unless `gradient` is NULL.

    W consists of the weights, without the biases, of the layers in [first_layer, stop_layer).
    """
    cdef float decay = <float>objective.decay
    if decay == 0:
        return 0
    cdef double squared_norm = 0
    cdef const Layer* layer
    cdef Py_ssize_t start, size, index
    cdef int layer_index
    for layer_index in range(first_layer, stop_layer):
        layer = &objective.network.layers[layer_index]
        start = layer.weights_offset
        size = layer.input_count * layer.output_count
        squared_norm += compute_dot(weights + start, weights + start, size)
        if gradient != NULL:
            for index in range(start, start + size):
                gradient[index] += decay * weights[index]
    return 0.5 * objective.decay * squared_norm


cdef double evaluate_objective(
    Objective* objective, const float* weights, float* gradient
) noexcept nogil:
    """Return the objective at `weights`, and write its `gradient` unless that is NULL."""
    cdef const Topology* network = objective.network
    cdef IndexRange gradient_range = IndexRange(0, network.weight_count if gradient != NULL else 0)
    cdef LossSums means = average_over_rows(
        objective, evaluate_block, weights, gradient_range, gradient
    )
    return means.loss + apply_weight_decay(objective, weights, gradient, 0, network.layer_count)


def compute_loss_and_gradient(Mlp mlp not None, weights, examples, double decay, int thread_count):
    """Return the mean loss plus the weight decay penalty, and its float32 gradient.

    `examples` is a tuple of X, of shape (rows, inputs), and the targets, label weights and label
    variances, each of shape (rows, targets). The last two may be None.
    """
    cdef Dataset data = make_dataset(&mlp.network, examples)
    cdef const float* weight_data = mlp.get_weights(weights)
    gradient = allocate_vector(mlp.network.weight_count, FLOAT32)
    cdef float* gradient_data = mlp.get_weights(gradient)

    cdef ThreadPool pool = ThreadPool(min(thread_count, count_chunks(data.row_count)))
    cdef Objective objective
    cdef double loss
    init_objective(&objective, &mlp.network, data, decay, pool)
    with pool, nogil:
        loss = evaluate_objective(&objective, weight_data, gradient_data)
    return loss, gradient
