"""Compute products whose factors are rounded to bfloat16, and whose sums are float32.

Two bfloat16 numbers fit in the space of one float, and one instruction multiplies two such pairs
and adds both products to a sum. The operands are therefore packed in pairs along the axis that
is summed over. Pairs are stored in `float` arrays, so they pass through the ordinary transposes
and the tiles of products.pxd. An odd last value is paired with 0.
"""

from .buffers cimport MatrixView, ceil_div, get_row, view_floats
from .panel cimport PANEL_WIDTH, count_lanes, load_panel
from .products cimport (
    BFLOAT16_PAIRS, PanelSequence, PrefetchRange, Product, make_product, multiply_in_tiles,
    skip_lines, skip_prefetch,
)
from .simd cimport (
    LANES, has_bfloat16, load, pair_adjacent_lanes, pair_matching_lanes, splat, store, vfloat,
)


HAS_BFLOAT16 = has_bfloat16()


cdef inline vfloat load_or_zero(const float* address, bint exists) noexcept nogil:
    """Load the second operand of a pair, or return zeros if it is past the end of the data."""
    return load(address) if exists else splat(0)


cdef void pack_line_pairs(
    const float* lines, Py_ssize_t line_count, Py_ssize_t lane_count, float* pairs
) noexcept nogil:
    """Pack lines 2 * i and 2 * i + 1 of a panel into line i of `pairs`."""
    cdef const float* source
    cdef vfloat packed
    cdef Py_ssize_t pair, vector
    for pair in range(count_pairs(line_count)):
        for vector in range(lane_count // LANES):
            source = lines + 2 * pair * PANEL_WIDTH + vector * LANES
            packed = pair_matching_lanes(
                load(source), load_or_zero(source + PANEL_WIDTH, 2 * pair + 1 < line_count)
            )
            store(pairs + pair * PANEL_WIDTH + vector * LANES, packed)


cdef inline void pack_adjacent_pairs(
    const float* values, Py_ssize_t count, float* pairs
) noexcept nogil:
    """Pack values 2 * i and 2 * i + 1 into `pairs[i]`.

    Exactly `count` values are read. Whole vectors are written, padded with zeros.
    """
    cdef float[2 * LANES] padded_tail
    cdef Py_ssize_t vector_count = count // (2 * LANES)
    cdef Py_ssize_t tail_count = count % (2 * LANES)
    cdef const float* source
    cdef Py_ssize_t vector, index
    for vector in range(vector_count):
        source = values + 2 * vector * LANES
        store(pairs + vector * LANES, pair_adjacent_lanes(load(source), load(source + LANES)))
    if tail_count:
        source = values + 2 * vector_count * LANES
        for index in range(2 * LANES):
            padded_tail[index] = source[index] if index < tail_count else 0
        store(
            pairs + vector_count * LANES,
            pair_adjacent_lanes(load(padded_tail), load(padded_tail + LANES)),
        )


cdef void load_paired_panel(
    const MatrixView* matrix, Py_ssize_t first_row, Py_ssize_t row_count, float* scratch,
    float* panel,
) noexcept nogil:
    """Load float32 rows as a panel of pairs. Packing them first halves the cost of transposing."""
    cdef Py_ssize_t pair_count = count_pairs(matrix.column_count)
    cdef Py_ssize_t stride = get_padded_stride(pair_count)
    cdef MatrixView packed_rows = view_floats(scratch, row_count, pair_count, stride)
    cdef const float* values
    cdef Py_ssize_t row
    for row in range(row_count):
        values = <const float*>get_row(matrix, first_row + row)
        pack_adjacent_pairs(values, matrix.column_count, scratch + row * stride)
    load_panel(&packed_rows, NULL, 0, row_count, panel)


cdef void pack_weight_pairs(
    const float* weights, Py_ssize_t input_count, Py_ssize_t output_count, float* forward_pairs,
    float* backward_pairs,
) noexcept nogil:
    """Pack `weights`, of shape (inputs, outputs), for the forward and the backward pass.

    `forward_pairs` gets shape (input pairs, outputs), and `backward_pairs`, unless it is NULL,
    shape (inputs, output pairs). Both have padded row strides. Up to one vector is read past the
    end of `weights`.
    """
    cdef Py_ssize_t stride = get_padded_stride(output_count)
    cdef const float* source
    cdef vfloat packed
    cdef Py_ssize_t pair, vector, row
    for pair in range(count_pairs(input_count)):
        for vector in range(ceil_div(output_count, LANES)):
            source = weights + 2 * pair * output_count + vector * LANES
            packed = pair_matching_lanes(
                load(source), load_or_zero(source + output_count, 2 * pair + 1 < input_count)
            )
            store(forward_pairs + pair * stride + vector * LANES, packed)
    if backward_pairs == NULL:
        return
    stride = get_padded_stride(count_pairs(output_count))
    for row in range(input_count):
        pack_adjacent_pairs(
            weights + row * output_count, output_count, backward_pairs + row * stride
        )


cdef void multiply_pairs(
    Product* product, Py_ssize_t output_count, Py_ssize_t lane_count, PrefetchRange upcoming
) noexcept nogil:
    """Compute a product like `multiply_dense`, from inputs and weights that are packed in pairs."""
    if has_bfloat16():  # lets the compiler drop the tiles from builds without bfloat16
        multiply_in_tiles(product, BFLOAT16_PAIRS, output_count, lane_count, upcoming)


cdef inline void pack_lane_pairs(
    PanelSequence panels, Py_ssize_t line_count, Py_ssize_t lane_count, Py_ssize_t stride,
    float* rows,
) noexcept nogil:
    """Pack adjacent lanes of each line, across all `panels`, into one of `rows`, `stride` apart."""
    cdef Py_ssize_t first_lane = 0  # of the current panel
    cdef Py_ssize_t panel_lanes, line, vector, lane
    cdef const float* source
    cdef vfloat packed
    while first_lane < lane_count:
        panel_lanes = min(lane_count - first_lane, <Py_ssize_t>PANEL_WIDTH)
        for line in range(line_count):
            for vector in range(ceil_div(panel_lanes, 2 * LANES)):
                lane = 2 * vector * LANES
                source = panels.start + line * PANEL_WIDTH + lane
                packed = pair_adjacent_lanes(
                    load(source), load_or_zero(source + LANES, lane + LANES < panel_lanes)
                )
                store(rows + line * stride + (first_lane + lane) // 2, packed)
        panels.start += panels.stride
        first_lane += PANEL_WIDTH


cdef void add_paired_outer_product(
    PanelSequence left, Py_ssize_t row_count, PanelSequence right, Py_ssize_t column_count,
    Py_ssize_t lane_count, float* scratch, float* result,
) noexcept nogil:
    """Add an outer product to `result` like `add_outer_product`, with factors in bfloat16.

    It is computed as an ordinary product whose terms are the pairs of examples. `left` acts as
    the weights, and up to PANEL_WIDTH lines of `right` at a time are transposed to be the lanes.
    No sum across lanes is then needed.
    """
    cdef Py_ssize_t pair_count = lane_count // 2
    cdef Py_ssize_t stride = get_padded_stride(pair_count)
    cdef float* left_rows = scratch
    cdef float* right_rows = left_rows + row_count * stride
    cdef float* right_panel = right_rows + PANEL_WIDTH * stride
    cdef float* sums = right_panel + PANEL_WIDTH * stride
    cdef MatrixView right_view = view_floats(right_rows, PANEL_WIDTH, pair_count, stride)
    cdef Product product
    cdef Py_ssize_t first_column = 0
    cdef Py_ssize_t width, row, column

    pack_lane_pairs(left, row_count, lane_count, stride, left_rows)
    while first_column < column_count:
        width = min(column_count - first_column, <Py_ssize_t>PANEL_WIDTH)
        pack_lane_pairs(skip_lines(right, first_column), width, lane_count, stride, right_rows)
        load_panel(&right_view, NULL, 0, width, right_panel)
        product = make_product(
            right_panel, sums, left_rows, term_count=pair_count, term_stride=1, output_stride=stride
        )
        multiply_pairs(&product, row_count, count_lanes(width), skip_prefetch())
        for row in range(row_count):
            for column in range(width):
                result[row * column_count + first_column + column] += (
                    sums[row * PANEL_WIDTH + column]
                )
        first_column += PANEL_WIDTH
