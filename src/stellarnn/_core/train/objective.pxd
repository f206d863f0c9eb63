from libc.stdint cimport int64_t

from ..base.buffers cimport Arena, MatrixView, ceil_div
from ..base.panel cimport PANEL_WIDTH, count_panel_rows
from ..base.products cimport PanelSequence, PrefetchRange
from ..base.thread_pool cimport IndexRange, PoolState, ThreadPool
from ..net.layers cimport Topology

# The docstring of objective.pyx defines the terms "block", "chunk" and "example panel".
cdef enum:
    PANELS_PER_BLOCK = 8
    BLOCK_ROWS = PANELS_PER_BLOCK * PANEL_WIDTH
    MAX_CHUNKS = 32

cdef struct Dataset:
    MatrixView X
    MatrixView targets
    MatrixView label_weights  # optional
    MatrixView label_variances  # optional
    # The layout of an example panel, in floats.
    Py_ssize_t targets_offset
    Py_ssize_t label_weights_offset
    Py_ssize_t label_variances_offset
    Py_ssize_t panel_size
    float* packed_panels  # all example panels, or NULL to transpose each one when it is needed
    # The rows in use: the first `row_count` entries of `row_order`, or of X if that is NULL.
    const int64_t* row_order
    Py_ssize_t row_count

cdef struct LossSums:
    double loss
    double slope  # the derivative of the loss along a search line; only line_search.pyx sets it

# One worker's current block, and its scratch.
cdef struct Block:
    Py_ssize_t first_row
    Py_ssize_t row_count
    float* example_panels  # PANELS_PER_BLOCK panels, as are the next two
    float* values
    float* deltas
    float* bfloat16_scratch
    float* gradient  # the chunk's running sum, or NULL if only the loss is needed
    LossSums sums  # the chunk's running sums

cdef struct Objective

# Adds a block's contribution to `block.sums` and `block.gradient`.
ctypedef void (*BlockTask)(const Objective* objective, Block* block) noexcept nogil

cdef struct Objective:
    const Topology* network
    Dataset data
    double decay
    PoolState* pool
    float* scratch
    Py_ssize_t scratch_size  # per worker
    float* prepared_weights
    float* chunk_gradients
    Py_ssize_t gradient_stride  # floats from one chunk's gradient to the next
    LossSums chunk_sums[MAX_CHUNKS]
    # The current pass over the data:
    BlockTask task
    const void* task_context
    const float* weights  # prepared
    IndexRange gradient_range  # the weights whose gradient the task computes

cdef Dataset make_dataset(const Topology* network, arrays) except *
cdef int pack_dataset(Dataset* data, Arena arena) except -1
cdef int init_objective(
    Objective* objective, const Topology* network, Dataset data, double decay, ThreadPool pool
) except -1
cdef void finish_panel_passes(
    const Objective* objective, Block* block, Py_ssize_t panel_index
) noexcept nogil
cdef void run_block_passes(const Objective* objective, Block* block) noexcept nogil
cdef void add_first_layer_gradient(
    const Objective* objective, Block* block, PanelSequence deltas
) noexcept nogil
cdef void add_later_layer_gradients(const Objective* objective, Block* block) noexcept nogil
cdef LossSums average_over_rows(
    Objective* objective, BlockTask task, const float* weights, IndexRange gradient_range,
    float* gradient,
) noexcept nogil
cdef double apply_weight_decay(
    const Objective* objective, const float* weights, float* gradient, int first_layer,
    int stop_layer,
) noexcept nogil
cdef double evaluate_objective(
    Objective* objective, const float* weights, float* gradient
) noexcept nogil


cdef inline Py_ssize_t count_chunks(Py_ssize_t row_count) noexcept nogil:
    return min(ceil_div(row_count, BLOCK_ROWS), <Py_ssize_t>MAX_CHUNKS)


cdef inline PrefetchRange get_next_packed_panel(
    const Dataset* data, const float* panel
) noexcept nogil:
    """Return the memory of the example panel that follows `panel` in `data.packed_panels`."""
    return PrefetchRange(<const char*>(panel + data.panel_size), data.panel_size * sizeof(float))


cdef inline Py_ssize_t count_block_panel_rows(
    const Block* block, Py_ssize_t panel_index
) noexcept nogil:
    """Return the number of rows in one of the panels of `block`."""
    return count_panel_rows(block.row_count, panel_index * PANEL_WIDTH)


cdef inline Block make_worker_block(const Objective* objective, int worker_index) noexcept nogil:
    """Return an empty block whose pointers divide up the scratch of one worker."""
    cdef Py_ssize_t values_size = PANELS_PER_BLOCK * objective.network.values_size
    cdef Block block
    block.values = objective.scratch + worker_index * objective.scratch_size
    block.deltas = block.values + values_size
    block.example_panels = block.deltas + values_size
    block.bfloat16_scratch = block.example_panels + PANELS_PER_BLOCK * objective.data.panel_size
    block.first_row = 0
    block.row_count = 0
    block.gradient = NULL
    block.sums = LossSums(0, 0)
    return block


cdef inline void select_block(
    const Objective* objective, Block* block, Py_ssize_t block_index
) noexcept nogil:
    """Point `block` at the rows of block number `block_index`."""
    cdef const Dataset* data = &objective.data
    block.first_row = block_index * BLOCK_ROWS
    block.row_count = min(data.row_count - block.first_row, <Py_ssize_t>BLOCK_ROWS)
    if data.packed_panels != NULL:
        block.example_panels = data.packed_panels + block_index * PANELS_PER_BLOCK * data.panel_size
