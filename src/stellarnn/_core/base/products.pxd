# The product of a weight matrix and a panel, which is the inner loop of most kernels.
#
# From the outside in:
#   multiply_in_tiles   splits the output lines into groups of up to TILE_OUTPUTS
#   multiply_lines      turns the size of a group into a compile-time constant
#   multiply_lanes      splits the lanes into groups of up to TILE_VECTORS vectors
#   multiply_tile       sums over all terms, with the sums of one tile in registers
#
# All four are inlined, and `kind` is a constant in each caller, so its tests cost nothing.

from libc.stdint cimport int32_t

from .buffers cimport MatrixView, ceil_div, get_row
from .panel cimport PANEL_WIDTH, count_panel_rows
from .simd cimport LANES, TILE_VECTORS, load, mul_add, mul_add_pairs, prefetch, splat, store, vfloat

cdef enum:
    TILE_OUTPUTS = 6  # output lines in a full tile

cdef enum ProductKind:
    DENSE  # term k reads input line k
    SPARSE  # term k reads input line `line_indices[k]`, and there is no bias
    BFLOAT16_PAIRS  # as DENSE, but each input and each weight is a pair of bfloat16 numbers

# The operands of: output line j = bias[j] + sum over terms k of weight(k, j) * input line k,
# where weight(k, j) is weights[k * term_stride + j * output_stride].
cdef struct Product:
    const float* inputs  # a panel
    const int32_t* line_indices  # for SPARSE only
    Py_ssize_t term_count
    const float* weights
    Py_ssize_t term_stride
    Py_ssize_t output_stride
    const float* bias  # or NULL
    float* outputs  # a panel
    const char* prefetch_address  # advances by two strides per term
    Py_ssize_t prefetch_stride  # in bytes; 0 disables prefetching

# Memory that the next panel will need. A product prefetches it gradually while it multiplies.
cdef struct PrefetchRange:
    const char* start
    Py_ssize_t byte_count

# Consecutive panels with the same layout, which together hold more than PANEL_WIDTH rows.
cdef struct PanelSequence:
    const float* start
    Py_ssize_t stride  # floats from one panel to the next

cdef void multiply_dense(
    Product* product, Py_ssize_t output_count, Py_ssize_t lane_count, PrefetchRange upcoming
) noexcept nogil
cdef void add_outer_product(
    PanelSequence left, Py_ssize_t row_count, PanelSequence right, Py_ssize_t column_count,
    Py_ssize_t lane_count, float* result,
) noexcept nogil
cdef double compute_dot(const float* left, const float* right, Py_ssize_t size) noexcept nogil


cdef inline Product make_product(
    const float* inputs, float* outputs, const float* weights, Py_ssize_t term_count,
    Py_ssize_t term_stride, Py_ssize_t output_stride,
) noexcept nogil:
    """Return a `Product` without bias, line indices or prefetching."""
    return Product(
        inputs=inputs, line_indices=NULL, term_count=term_count, weights=weights,
        term_stride=term_stride, output_stride=output_stride, bias=NULL, outputs=outputs,
        prefetch_address=NULL, prefetch_stride=0,
    )


cdef inline void skip_outputs(Product* product, Py_ssize_t output_count) noexcept nogil:
    """Advance `product` past its first `output_count` output lines."""
    product.weights += output_count * product.output_stride
    product.outputs += output_count * PANEL_WIDTH
    if product.bias != NULL:
        product.bias += output_count


cdef inline PanelSequence skip_lines(PanelSequence panels, Py_ssize_t line_count) noexcept nogil:
    """Return `panels` without the first `line_count` lines of each panel."""
    return PanelSequence(panels.start + line_count * PANEL_WIDTH, panels.stride)


cdef inline PrefetchRange skip_prefetch() noexcept nogil:
    """Return an empty range, for a product that has nothing to prefetch."""
    return PrefetchRange(NULL, 0)


cdef inline PrefetchRange get_next_panel_rows(
    const MatrixView* matrix, Py_ssize_t first_row
) noexcept nogil:
    """Return the memory of the rows in the panel after the one that starts at `first_row`."""
    cdef Py_ssize_t next_row = first_row + PANEL_WIDTH
    cdef Py_ssize_t row_count = count_panel_rows(matrix.row_count, next_row)
    if row_count <= 0:
        return skip_prefetch()
    return PrefetchRange(get_row(matrix, next_row), row_count * matrix.row_stride)


cdef inline void plan_prefetch(
    Product* product, PrefetchRange upcoming, Py_ssize_t total_terms
) noexcept nogil:
    """Spread the prefetches of `upcoming` evenly over `total_terms` terms on a full panel."""
    cdef Py_ssize_t tiles_per_line = PANEL_WIDTH // (TILE_VECTORS * LANES)
    product.prefetch_address = <const char*>product.inputs
    product.prefetch_stride = 0
    if upcoming.byte_count:
        product.prefetch_address = upcoming.start
        product.prefetch_stride = ceil_div(upcoming.byte_count, 2 * total_terms * tiles_per_line)


cdef inline void multiply_tile(
    Product* product, ProductKind kind, int output_count, int vector_count, Py_ssize_t first_lane
) noexcept nogil:
    """Compute `vector_count` vectors, from `first_lane` on, of `output_count` output lines.

    Each term loads its input vectors once, and uses them for every output line.
    """
    cdef vfloat[TILE_OUTPUTS][TILE_VECTORS] sums
    cdef vfloat[TILE_VECTORS] values
    cdef vfloat weight
    cdef const float* line
    cdef Py_ssize_t term
    cdef int output, vector
    # Local copies of the fields, which the compiler would otherwise reload for each term.
    cdef float* outputs = product.outputs + first_lane
    cdef const char* prefetch_address = product.prefetch_address
    cdef const float* inputs = product.inputs + first_lane
    cdef const float* weights = product.weights
    cdef Py_ssize_t term_stride = product.term_stride
    cdef Py_ssize_t output_stride = product.output_stride
    cdef Py_ssize_t prefetch_stride = product.prefetch_stride
    cdef bint has_bias = kind != SPARSE and product.bias != NULL

    for output in range(output_count):
        for vector in range(vector_count):
            sums[output][vector] = splat(product.bias[output] if has_bias else 0)

    for term in range(product.term_count):
        if vector_count == TILE_VECTORS and prefetch_stride:
            prefetch(prefetch_address)
            prefetch(prefetch_address + prefetch_stride)
            prefetch_address += 2 * prefetch_stride
        line = inputs + (product.line_indices[term] if kind == SPARSE else term) * PANEL_WIDTH
        for vector in range(vector_count):
            values[vector] = load(line + vector * LANES)
        for output in range(output_count):
            weight = splat(weights[output * output_stride])
            for vector in range(vector_count):
                if kind == BFLOAT16_PAIRS:
                    sums[output][vector] = mul_add_pairs(
                        weight, values[vector], sums[output][vector]
                    )
                else:
                    sums[output][vector] = mul_add(weight, values[vector], sums[output][vector])
        weights += term_stride
    product.prefetch_address = prefetch_address

    for output in range(output_count):
        for vector in range(vector_count):
            store(outputs + output * PANEL_WIDTH + vector * LANES, sums[output][vector])


cdef inline void multiply_lanes(
    Product* product, ProductKind kind, int output_count, Py_ssize_t lane_count
) noexcept nogil:
    """Compute `output_count` output lines: full tiles first, and then the remaining vectors."""
    cdef Py_ssize_t lane = 0
    while lane + TILE_VECTORS * LANES <= lane_count:
        multiply_tile(product, kind, output_count, TILE_VECTORS, lane)
        lane += TILE_VECTORS * LANES
    # With AVX-512, two or three remaining vectors can form a single tile.
    if TILE_VECTORS == 4 and kind != SPARSE and lane + 3 * LANES == lane_count:
        multiply_tile(product, kind, output_count, 3, lane)
        return
    if TILE_VECTORS == 4 and kind == BFLOAT16_PAIRS and lane + 2 * LANES == lane_count:
        multiply_tile(product, kind, output_count, 2, lane)
        return
    while lane < lane_count:
        multiply_tile(product, kind, output_count, 1, lane)
        lane += LANES


cdef inline void multiply_lines(
    Product* product, ProductKind kind, Py_ssize_t output_count, Py_ssize_t lane_count
) noexcept nogil:
    """Compute 1 to TILE_OUTPUTS output lines, passing their number on as a constant."""
    if output_count == 6:
        multiply_lanes(product, kind, 6, lane_count)
    elif output_count == 5:
        multiply_lanes(product, kind, 5, lane_count)
    elif output_count == 4:
        multiply_lanes(product, kind, 4, lane_count)
    elif output_count == 3:
        multiply_lanes(product, kind, 3, lane_count)
    elif output_count == 2:
        multiply_lanes(product, kind, 2, lane_count)
    else:
        multiply_lanes(product, kind, 1, lane_count)


cdef inline void multiply_in_tiles(
    Product* product, ProductKind kind, Py_ssize_t output_count, Py_ssize_t lane_count,
    PrefetchRange upcoming,
) noexcept nogil:
    """Compute any number of output lines, and advance `product` past them.

    The groups of lines differ in size by at most one, because a tile with few lines is slow.
    """
    cdef Py_ssize_t group_count = ceil_div(output_count, TILE_OUTPUTS)
    cdef Py_ssize_t min_group_size = output_count // group_count
    cdef Py_ssize_t larger_group_count = output_count % group_count
    cdef Py_ssize_t group, group_size
    plan_prefetch(product, upcoming, group_count * product.term_count)
    for group in range(group_count):
        group_size = min_group_size + 1 if group < larger_group_count else min_group_size
        multiply_lines(product, kind, group_size, lane_count)
        skip_outputs(product, group_size)
