"""Apply a network's first layer directly to the rows of a matrix.

Transposing rows into a panel is memory-bound, and multiplying them is compute-bound. The two
are therefore fused: the first few outputs are summed while the transposed columns are still in
registers. Terms are added in the same order as in `multiply_tile`, so the bits are the same.
"""

from libc.stdint cimport int64_t

from ..base.bfloat16 cimport load_paired_panel
from ..base.buffers cimport CACHE_LINE_BYTES, MatrixView, get_row, real
from ..base.panel cimport PANEL_WIDTH, count_lanes, load_four_columns, load_panel
from ..base.products cimport (
    PrefetchRange, Product, get_next_panel_rows, multiply_dense, skip_outputs, skip_prefetch,
)
from ..base.simd cimport LANES, TILE_VECTORS, mul_add, prefetch, splat, store, vfloat
from .layers cimport Layer, apply_layer, apply_layer_to_pairs, is_bfloat16_layer, make_layer_product


cdef enum:
    # A matrix up to this size is probably in the cache, where prefetching only costs time.
    MAX_CACHED_BYTES = 1 << 20
    # A fused tile has MIN_FUSED_OUTPUTS to MAX_FUSED_OUTPUTS lines of FUSED_VECTORS vectors.
    MIN_FUSED_OUTPUTS = 4
    MAX_FUSED_OUTPUTS = 8
    FUSED_VECTORS = TILE_VECTORS // 2
    FUSED_ROWS = FUSED_VECTORS * LANES


cdef inline void add_four_columns(
    const Product* product, const real* rows, Py_ssize_t first_column, int skipped_columns,
    int output_count, vfloat* sums, float* panel,
) noexcept nogil:
    """Transpose four columns of FUSED_ROWS rows, and add their terms to `sums`.

    `sums` has shape (output_count, FUSED_VECTORS). The first `skipped_columns` columns have been
    added before. The transposed columns are stored in `panel` unless it is NULL.
    """
    cdef vfloat[FUSED_VECTORS][4] columns
    cdef vfloat weight
    cdef int vector, column, output, index
    for vector in range(FUSED_VECTORS):
        load_four_columns(
            rows + vector * LANES * product.term_count + first_column, product.term_count,
            columns[vector],
        )
    for column in range(4):  # constant bounds, so that the loop is unrolled
        if column < skipped_columns:
            continue
        for output in range(output_count):
            weight = splat(product.weights[(first_column + column) * product.term_stride + output])
            for vector in range(FUSED_VECTORS):
                index = output * FUSED_VECTORS + vector
                sums[index] = mul_add(weight, columns[vector][column], sums[index])
    if panel != NULL:
        for column in range(4):
            for vector in range(FUSED_VECTORS):
                store(
                    panel + (first_column + column) * PANEL_WIDTH + vector * LANES,
                    columns[vector][column],
                )


cdef inline void multiply_fused_tiles(
    const Product* product, const real* rows, int output_count, float* panel
) noexcept nogil:
    """Compute `output_count` output lines from PANEL_WIDTH `rows`, FUSED_ROWS rows at a time."""
    cdef vfloat[MAX_FUSED_OUTPUTS * FUSED_VECTORS] sums
    # Each group of four columns prefetches as many bytes of the next panel's rows as it reads.
    cdef Py_ssize_t group_bytes = FUSED_ROWS * 4 * sizeof(real)
    cdef const char* prefetch_address = product.prefetch_address
    cdef const real* tile_rows
    cdef float* tile_panel
    cdef Py_ssize_t tile, group, first_lane
    cdef int output, vector, cache_line
    for tile in range(PANEL_WIDTH // FUSED_ROWS):
        first_lane = tile * FUSED_ROWS
        tile_rows = rows + first_lane * product.term_count
        tile_panel = panel + first_lane if panel != NULL else NULL
        for output in range(output_count):
            for vector in range(FUSED_VECTORS):
                sums[output * FUSED_VECTORS + vector] = splat(product.bias[output])

        for group in range(product.term_count // 4):
            if product.prefetch_address != NULL:
                for cache_line in range(group_bytes // CACHE_LINE_BYTES):
                    prefetch(prefetch_address + cache_line * CACHE_LINE_BYTES)
            prefetch_address += group_bytes
            add_four_columns(product, tile_rows, 4 * group, 0, output_count, sums, tile_panel)
        if product.term_count % 4:  # the last four columns overlap the previous group
            add_four_columns(
                product, tile_rows, product.term_count - 4, 4 - product.term_count % 4,
                output_count, sums, tile_panel,
            )

        for output in range(output_count):
            for vector in range(FUSED_VECTORS):
                store(
                    product.outputs + output * PANEL_WIDTH + first_lane + vector * LANES,
                    sums[output * FUSED_VECTORS + vector],
                )


cdef void multiply_fused(
    Product product, const real* rows, Py_ssize_t output_count, float* panel
) noexcept nogil:
    """Call `multiply_fused_tiles` with `output_count`, from 4 to 8, as a constant."""
    if output_count == 8:
        multiply_fused_tiles(&product, rows, 8, panel)
    elif output_count == 7:
        multiply_fused_tiles(&product, rows, 7, panel)
    elif output_count == 6:
        multiply_fused_tiles(&product, rows, 6, panel)
    elif output_count == 5:
        multiply_fused_tiles(&product, rows, 5, panel)
    else:
        multiply_fused_tiles(&product, rows, 4, panel)


cdef inline void apply_fused_layer(
    const Layer* layer, const float* weights, const MatrixView* X, Py_ssize_t first_row,
    float* panel, bint keep_panel, float* outputs,
) noexcept nogil:
    """Compute the first outputs while transposing a full panel, and the rest from that panel."""
    cdef Product product = make_layer_product(layer, weights, panel, outputs)
    cdef Py_ssize_t fused_count = layer.output_count
    if fused_count > MAX_FUSED_OUTPUTS:
        # Leave at least four outputs for the ordinary product, since a smaller tile is slow.
        fused_count = min(fused_count - 4, <Py_ssize_t>MAX_FUSED_OUTPUTS)
    elif not keep_panel:
        panel = NULL  # nothing reads it
    if X.row_count * X.row_stride > MAX_CACHED_BYTES:
        product.prefetch_address = get_row(X, first_row + PANEL_WIDTH)

    if X.is_double:
        multiply_fused[double](product, <const double*>get_row(X, first_row), fused_count, panel)
    else:
        multiply_fused[float](product, <const float*>get_row(X, first_row), fused_count, panel)
    if fused_count < layer.output_count:
        skip_outputs(&product, fused_count)
        multiply_dense(&product, layer.output_count - fused_count, PANEL_WIDTH, skip_prefetch())


cdef void apply_first_layer(
    const Layer* layer, const float* weights, const MatrixView* X, const int64_t* row_order,
    Py_ssize_t first_row, Py_ssize_t row_count, float* panel, bint keep_panel, float* outputs,
) noexcept nogil:
    """Write the weighted sums of `layer` to `outputs`, for rows selected as in `load_panel`.

    If `keep_panel` is true, `panel` holds the transposed rows afterwards. Otherwise it is scratch.
    """
    cdef bint is_consecutive = row_order == NULL
    cdef bint can_fuse = (
        is_consecutive
        and row_count == PANEL_WIDTH
        and layer.input_count >= 4
        and layer.output_count >= MIN_FUSED_OUTPUTS
        and not is_bfloat16_layer(layer)
    )
    if can_fuse:
        apply_fused_layer(layer, weights, X, first_row, panel, keep_panel, outputs)
        return

    cdef Py_ssize_t lane_count = count_lanes(row_count)
    cdef PrefetchRange upcoming = skip_prefetch()
    if is_consecutive:
        upcoming = get_next_panel_rows(X, first_row)
    if is_bfloat16_layer(layer) and is_consecutive and not keep_panel and not X.is_double:
        load_paired_panel(X, first_row, row_count, panel, outputs + layer.pair_buffer_offset)
        apply_layer_to_pairs(layer, weights, outputs, lane_count, upcoming)
    else:
        load_panel(X, row_order, first_row, row_count, panel)
        apply_layer(layer, weights, panel, outputs, lane_count, upcoming)
