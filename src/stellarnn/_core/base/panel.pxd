from libc.stdint cimport int64_t

from .buffers cimport MatrixView, ceil_div, real
from .simd cimport (
    LANES, join_quads, load_narrowed_quad, load_quad, make_opaque, quad, vfloat, zip_high, zip_low,
)

cdef enum:
    PANEL_WIDTH = 64  # rows in a full panel, and floats in each line

cdef void load_panel(
    const MatrixView* matrix, const int64_t* row_order, Py_ssize_t first_row, Py_ssize_t row_count,
    float* panel,
) noexcept nogil
cdef void store_panel(
    const float* panel, Py_ssize_t column_count, Py_ssize_t row_count, float* rows,
    Py_ssize_t stride,
) noexcept nogil


cdef inline Py_ssize_t count_panels(Py_ssize_t row_count) noexcept nogil:
    return ceil_div(row_count, PANEL_WIDTH)


cdef inline Py_ssize_t count_panel_rows(Py_ssize_t total_rows, Py_ssize_t first_row) noexcept nogil:
    """Return how many of `total_rows` rows belong to the panel that starts at `first_row`."""
    return min(total_rows - first_row, <Py_ssize_t>PANEL_WIDTH)


cdef inline Py_ssize_t count_lanes(Py_ssize_t row_count) noexcept nogil:
    """Return `row_count` rounded up to whole vectors."""
    return ceil_div(row_count, LANES) * LANES


cdef inline void fill_line(float* line, float value) noexcept nogil:
    cdef int lane
    for lane in range(PANEL_WIDTH):
        line[lane] = value


cdef inline void transpose_quads(vfloat* vectors) noexcept nogil:
    """Transpose, in place, the 4 x 4 matrix that four vectors hold in each quad position."""
    cdef vfloat even_low = zip_low(vectors[0], vectors[2])
    cdef vfloat even_high = zip_high(vectors[0], vectors[2])
    cdef vfloat odd_low = zip_low(vectors[1], vectors[3])
    cdef vfloat odd_high = zip_high(vectors[1], vectors[3])
    vectors[0] = zip_low(even_low, odd_low)
    vectors[1] = zip_high(even_low, odd_low)
    vectors[2] = zip_low(even_high, odd_high)
    vectors[3] = zip_high(even_high, odd_high)


cdef inline quad load_real_quad(const real* address) noexcept nogil:
    """Load four floats or four doubles as a quad of floats."""
    if real is float:
        return load_quad(address)
    else:
        return load_narrowed_quad(address)


cdef inline void load_four_columns(
    const real* rows, Py_ssize_t stride, vfloat* columns
) noexcept nogil:
    """Load four adjacent columns of LANES rows, `stride` values apart, as one vector each."""
    cdef int index
    for index in range(4):
        make_opaque(rows)
        # This vector holds rows index, index + 4, ... until the transpose.
        columns[index] = join_quads(
            load_real_quad(rows),
            load_real_quad(rows + 4 * stride),
            load_real_quad(rows + 8 * stride),
            load_real_quad(rows + 12 * stride),
        )
        rows += stride
    transpose_quads(columns)
