"""Transpose rows of a matrix into a panel, and back. ../__init__.py describes the panel layout.

Columns are transposed in groups of four. If their number is not a multiple of four, the last
group overlaps the previous one, so that no access goes past the end of a row.
"""

from libc.stdint cimport int64_t

from .buffers cimport MatrixView, ceil_div, get_row, real
from .simd cimport LANES, get_quad, join_quads, load, store, store_quad, vfloat


cdef inline void load_full_panel(
    const real* rows, Py_ssize_t stride, Py_ssize_t column_count, float* panel
) noexcept nogil:
    """Transpose PANEL_WIDTH rows of at least four columns, `stride` values apart."""
    cdef vfloat[4] columns
    cdef Py_ssize_t vector, group, first_column
    cdef int index
    for vector in range(PANEL_WIDTH // LANES):
        for group in range(ceil_div(column_count, 4)):
            first_column = min(4 * group, column_count - 4)
            load_four_columns(rows + vector * LANES * stride + first_column, stride, columns)
            for index in range(4):
                store(panel + (first_column + index) * PANEL_WIDTH + vector * LANES, columns[index])


cdef inline void gather_rows(
    const real** rows, Py_ssize_t column_count, float* panel
) noexcept nogil:
    """Transpose LANES rows at arbitrary addresses into the first vector of each line of `panel`."""
    cdef vfloat[4] columns
    cdef Py_ssize_t group, column
    cdef int index
    if column_count < 4:
        for column in range(column_count):
            for index in range(LANES):
                panel[column * PANEL_WIDTH + index] = <float>rows[index][column]
        return

    for group in range(ceil_div(column_count, 4)):
        column = min(4 * group, column_count - 4)
        for index in range(4):
            columns[index] = join_quads(
                load_real_quad(rows[index] + column),
                load_real_quad(rows[(index + 4) % LANES] + column),
                load_real_quad(rows[(index + 8) % LANES] + column),
                load_real_quad(rows[(index + 12) % LANES] + column),
            )
        transpose_quads(columns)
        for index in range(4):
            store(panel + (column + index) * PANEL_WIDTH, columns[index])


cdef inline void copy_elementwise(
    float* rows, int column_count, float* panel, bint to_panel
) noexcept nogil:
    """Copy PANEL_WIDTH contiguous rows into `panel` if `to_panel`, and otherwise out of it."""
    cdef int row, column
    for row in range(PANEL_WIDTH):
        for column in range(column_count):
            if to_panel:
                panel[column * PANEL_WIDTH + row] = rows[row * column_count + column]
            else:
                rows[row * column_count + column] = panel[column * PANEL_WIDTH + row]


cdef inline void copy_narrow_rows(
    float* rows, Py_ssize_t column_count, float* panel, bint to_panel
) noexcept nogil:
    """Call `copy_elementwise` for 1 to 3 columns as a constant, which the compiler vectorises."""
    if column_count == 3:
        copy_elementwise(rows, 3, panel, to_panel)
    elif column_count == 2:
        copy_elementwise(rows, 2, panel, to_panel)
    else:
        copy_elementwise(rows, 1, panel, to_panel)


cdef void load_panel(
    const MatrixView* matrix, const int64_t* row_order, Py_ssize_t first_row, Py_ssize_t row_count,
    float* panel,
) noexcept nogil:
    """Transpose `row_count` rows of `matrix`, from `first_row` on, into `panel`.

    Unless `row_order` is NULL, lane i receives row `row_order[first_row + i]`. Padding lanes
    repeat the last row, so that they hold valid numbers.
    """
    cdef Py_ssize_t column_count = matrix.column_count
    cdef Py_ssize_t float_stride = matrix.row_stride // sizeof(float)
    cdef float* float_rows = <float*>get_row(matrix, first_row)
    # Fast paths for a full panel of consecutive float32 rows.
    if row_order == NULL and row_count == PANEL_WIDTH and not matrix.is_double:
        if column_count >= 4:
            load_full_panel(float_rows, float_stride, column_count, panel)
            return
        if column_count > 0 and column_count == float_stride:
            copy_narrow_rows(float_rows, column_count, panel, to_panel=True)
            return

    cdef const char* rows[LANES]
    cdef Py_ssize_t vector, row
    cdef int lane
    for vector in range(ceil_div(row_count, LANES)):
        for lane in range(LANES):
            row = first_row + min(vector * LANES + lane, row_count - 1)
            if row_order != NULL:
                row = row_order[row]
            rows[lane] = get_row(matrix, row)
        if matrix.is_double:
            gather_rows[double](<const double**>rows, column_count, panel + vector * LANES)
        else:
            gather_rows[float](<const float**>rows, column_count, panel + vector * LANES)


cdef inline void store_four_columns(
    const float* lines, float* rows, Py_ssize_t stride
) noexcept nogil:
    """Store the first vector of four lines as four adjacent columns of LANES rows."""
    cdef vfloat[4] vectors
    cdef float* row
    cdef int index
    for index in range(4):
        vectors[index] = load(lines + index * PANEL_WIDTH)
    transpose_quads(vectors)
    for index in range(4):
        row = rows + index * stride
        store_quad(row, get_quad(vectors[index], 0))
        if LANES >= 8:
            store_quad(row + 4 * stride, get_quad(vectors[index], 1))
        if LANES == 16:
            store_quad(row + 8 * stride, get_quad(vectors[index], 2))
            store_quad(row + 12 * stride, get_quad(vectors[index], 3))


cdef void store_panel(
    const float* panel, Py_ssize_t column_count, Py_ssize_t row_count, float* rows,
    Py_ssize_t stride,
) noexcept nogil:
    """Transpose `column_count` lines of `panel` into `row_count` rows, `stride` floats apart."""
    if row_count == PANEL_WIDTH and 0 < column_count < 4 and column_count == stride:
        copy_narrow_rows(rows, column_count, <float*>panel, to_panel=False)
        return

    cdef Py_ssize_t vector_count = row_count // LANES if column_count >= 4 else 0
    cdef Py_ssize_t vector, group, column, row
    for vector in range(vector_count):
        row = vector * LANES
        for group in range(ceil_div(column_count, 4)):
            column = min(4 * group, column_count - 4)
            store_four_columns(
                panel + column * PANEL_WIDTH + row, rows + row * stride + column, stride
            )
    for row in range(vector_count * LANES, row_count):
        for column in range(column_count):
            rows[row * stride + column] = panel[column * PANEL_WIDTH + row]
