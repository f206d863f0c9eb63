from .buffers cimport CACHE_LINE_FLOATS, MatrixView, ceil_div, round_up_to_cache_lines
from .panel cimport PANEL_WIDTH
from .products cimport PanelSequence, PrefetchRange, Product

cdef void pack_line_pairs(
    const float* lines, Py_ssize_t line_count, Py_ssize_t lane_count, float* pairs
) noexcept nogil
cdef void load_paired_panel(
    const MatrixView* matrix, Py_ssize_t first_row, Py_ssize_t row_count, float* scratch,
    float* panel,
) noexcept nogil
cdef void pack_weight_pairs(
    const float* weights, Py_ssize_t input_count, Py_ssize_t output_count, float* forward_pairs,
    float* backward_pairs,
) noexcept nogil
cdef void multiply_pairs(
    Product* product, Py_ssize_t output_count, Py_ssize_t lane_count, PrefetchRange upcoming
) noexcept nogil
cdef void add_paired_outer_product(
    PanelSequence left, Py_ssize_t row_count, PanelSequence right, Py_ssize_t column_count,
    Py_ssize_t lane_count, float* scratch, float* result,
) noexcept nogil


cdef inline Py_ssize_t count_pairs(Py_ssize_t value_count) noexcept nogil:
    return ceil_div(value_count, 2)


cdef inline Py_ssize_t get_padded_stride(Py_ssize_t float_count) noexcept nogil:
    """Return `float_count` rounded up to an odd number of cache lines.

    Rows with such a stride map to different cache sets, and so do not evict each other.
    """
    return round_up_to_cache_lines(float_count) | CACHE_LINE_FLOATS


cdef inline Py_ssize_t get_outer_scratch_size(
    Py_ssize_t row_count, Py_ssize_t lane_count
) noexcept nogil:
    """Return the number of scratch floats that `add_paired_outer_product` needs."""
    cdef Py_ssize_t stride = get_padded_stride(count_pairs(lane_count))
    return (row_count + 2 * PANEL_WIDTH) * stride + row_count * PANEL_WIDTH
