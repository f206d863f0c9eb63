"""Compute matrix products, outer products and dot products.

The matrix product, which applies a layer to a panel, is in products.pxd so that it can be
inlined. The outer product gives a layer's gradient. It also works in tiles, and each `if` chain
below passes a tile's size as a constant, so that the loops over the tile are unrolled.
"""

from .buffers cimport ceil_div
from .panel cimport PANEL_WIDTH
from .simd cimport (
    DOUBLE_LANES, LANES, OUTER_TILE_ROWS, get_quad_lane, load, load_quad, load_widened, mul_add,
    mul_add_f64, quad, splat, splat_f64, store_quad, sum_quads, vdouble, vfloat, zip_high, zip_low,
)
from .vector_math cimport sum_lanes_f64


cdef enum:
    # The outer product works on blocks of this size. The lines for a block's columns stay in the
    # level 1 cache, and those for its rows in the level 2 cache.
    BLOCK_COLUMNS = 8
    BLOCK_ROWS = 48


cdef void multiply_dense(
    Product* product, Py_ssize_t output_count, Py_ssize_t lane_count, PrefetchRange upcoming
) noexcept nogil:
    """Compute `output_count` lines of a dense float32 product, while prefetching `upcoming`."""
    multiply_in_tiles(product, DENSE, output_count, lane_count, upcoming)


cdef inline quad sum_lanes_of_four(const vfloat* vectors) noexcept nogil:
    """Return a quad whose lane i is the sum over all lanes of `vectors[i]`."""
    cdef vfloat even = zip_low(vectors[0], vectors[2]) + zip_high(vectors[0], vectors[2])
    cdef vfloat odd = zip_low(vectors[1], vectors[3]) + zip_high(vectors[1], vectors[3])
    return sum_quads(zip_low(even, odd) + zip_high(even, odd))


cdef inline void add_outer_tile(
    PanelSequence left, int row_count, PanelSequence right, int column_count,
    Py_ssize_t lane_count, float* result, Py_ssize_t stride,
) noexcept nogil:
    """Add a tile of up to OUTER_TILE_ROWS x 4 sums to `result`, whose rows are `stride` apart.

    Each sum is kept as a vector of partial sums over all panels, and reduced once at the end.
    """
    cdef vfloat[OUTER_TILE_ROWS][4] sums
    cdef vfloat[OUTER_TILE_ROWS] left_values
    cdef vfloat right_value
    cdef quad totals
    cdef Py_ssize_t lane, panel_lanes
    cdef int row, column
    for row in range(row_count):
        for column in range(4):
            sums[row][column] = splat(0)

    while lane_count > 0:
        panel_lanes = min(lane_count, <Py_ssize_t>PANEL_WIDTH)
        lane = 0
        while lane < panel_lanes:
            for row in range(row_count):
                left_values[row] = load(left.start + row * PANEL_WIDTH + lane)
            for column in range(column_count):
                right_value = load(right.start + column * PANEL_WIDTH + lane)
                for row in range(row_count):
                    sums[row][column] = mul_add(left_values[row], right_value, sums[row][column])
            lane += LANES
        left.start += left.stride
        right.start += right.stride
        lane_count -= PANEL_WIDTH

    for row in range(row_count):
        totals = sum_lanes_of_four(sums[row])
        if column_count == 4:
            store_quad(result + row * stride, load_quad(result + row * stride) + totals)
        else:
            for column in range(column_count):
                result[row * stride + column] += get_quad_lane(totals, column)


cdef inline void add_outer_rows(
    PanelSequence left, int row_count, PanelSequence right, Py_ssize_t column_count,
    Py_ssize_t lane_count, float* result, Py_ssize_t stride,
) noexcept nogil:
    """Add a constant `row_count` rows of the outer product, in tiles of up to four columns."""
    cdef Py_ssize_t remaining_columns = column_count
    while remaining_columns >= 4:
        add_outer_tile(left, row_count, right, 4, lane_count, result, stride)
        right.start += 4 * PANEL_WIDTH
        result += 4
        remaining_columns -= 4
    if remaining_columns == 3:
        add_outer_tile(left, row_count, right, 3, lane_count, result, stride)
    elif remaining_columns == 2:
        add_outer_tile(left, row_count, right, 2, lane_count, result, stride)
    elif remaining_columns == 1:
        add_outer_tile(left, row_count, right, 1, lane_count, result, stride)


cdef void add_outer_block(
    PanelSequence left, Py_ssize_t row_count, PanelSequence right, Py_ssize_t column_count,
    Py_ssize_t lane_count, float* result, Py_ssize_t stride,
) noexcept nogil:
    """Add one cache block of the outer product.

    Tiles have at least two rows, so `tile_rows` is chosen never to leave a remainder of 1.
    """
    cdef int tile_rows
    while row_count > 0:
        if row_count == OUTER_TILE_ROWS or row_count > OUTER_TILE_ROWS + 2:
            tile_rows = OUTER_TILE_ROWS
            add_outer_rows(left, OUTER_TILE_ROWS, right, column_count, lane_count, result, stride)
        elif OUTER_TILE_ROWS > 4 and row_count >= 4 and row_count != 5:
            tile_rows = 4
            add_outer_rows(left, 4, right, column_count, lane_count, result, stride)
        elif row_count >= 3 and row_count != 4:
            tile_rows = 3
            add_outer_rows(left, 3, right, column_count, lane_count, result, stride)
        else:
            tile_rows = 2
            add_outer_rows(left, 2, right, column_count, lane_count, result, stride)
        left.start += tile_rows * PANEL_WIDTH
        result += tile_rows * stride
        row_count -= tile_rows


cdef void add_outer_product(
    PanelSequence left, Py_ssize_t row_count, PanelSequence right, Py_ssize_t column_count,
    Py_ssize_t lane_count, float* result,
) noexcept nogil:
    """Add to result[i, j] the sum over `lane_count` lanes of (left line i) * (right line j).

    `result` has shape (row_count, column_count), and `row_count` must be at least 2.
    """
    cdef Py_ssize_t block_rows, block_columns, first_column
    while row_count > 0:
        # Up to one and a half blocks are taken at once, which avoids a small last block.
        block_rows = row_count if 2 * row_count < 3 * BLOCK_ROWS else <Py_ssize_t>BLOCK_ROWS
        first_column = 0
        while first_column < column_count:
            block_columns = min(column_count - first_column, <Py_ssize_t>BLOCK_COLUMNS)
            add_outer_block(
                left, block_rows, skip_lines(right, first_column), block_columns, lane_count,
                result + first_column, column_count,
            )
            first_column += BLOCK_COLUMNS
        left.start += block_rows * PANEL_WIDTH
        result += block_rows * column_count
        row_count -= block_rows


cdef double compute_dot(const float* left, const float* right, Py_ssize_t size) noexcept nogil:
    """Return the dot product of two float arrays, summed in double precision."""
    cdef vdouble sums = splat_f64(0)
    cdef Py_ssize_t vector_count = size // DOUBLE_LANES
    cdef Py_ssize_t vector, index
    for vector in range(vector_count):
        index = vector * DOUBLE_LANES
        sums = mul_add_f64(load_widened(left + index), load_widened(right + index), sums)
    cdef double total = sum_lanes_f64(sums)
    for index in range(vector_count * DOUBLE_LANES, size):
        total += <double>left[index] * right[index]
    return total
