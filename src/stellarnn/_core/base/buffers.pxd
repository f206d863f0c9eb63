cimport cython
from libc.stdint cimport uintptr_t

cdef enum:
    CACHE_LINE_BYTES = 64
    CACHE_LINE_FLOATS = 16

# Codes for the dtypes of arrays, so that only buffers.pyx needs NumPy's headers.
cdef enum:
    BOOL, INT32, INT64, FLOAT32, FLOAT64

ctypedef fused real:
    float
    double

# A read-only view of a float32 or float64 matrix, which is usable without the GIL.
cdef struct MatrixView:
    const char* data  # NULL for an optional matrix that is absent
    Py_ssize_t row_count
    Py_ssize_t column_count
    Py_ssize_t row_stride  # in bytes
    bint is_double

cdef bint is_float_matrix(object array, Py_ssize_t column_count) noexcept
cdef MatrixView view_matrix(object array, Py_ssize_t column_count, Py_ssize_t row_count=*) except *
cdef void* get_data(object array, int dtype, Py_ssize_t size) except NULL
cdef const float* get_floats(object array, Py_ssize_t size) except NULL
cdef const double* get_doubles(object array, Py_ssize_t size) except NULL
cdef void* get_unchecked_data(object array) noexcept
cdef object allocate_vector(Py_ssize_t size, int dtype)
cdef object allocate_matrix(Py_ssize_t row_count, Py_ssize_t column_count)


@cython.final
cdef class Arena:
    cdef list allocations
    cdef void* allocate(self, Py_ssize_t byte_count) except NULL
    cdef float* allocate_floats(self, Py_ssize_t count) except NULL
    cdef double* allocate_doubles(self, Py_ssize_t count) except NULL


cdef inline MatrixView view_floats(
    const float* data, Py_ssize_t row_count, Py_ssize_t column_count, Py_ssize_t stride
) noexcept nogil:
    """Return a view of float32 rows that start `stride` floats apart."""
    return MatrixView(<const char*>data, row_count, column_count, stride * sizeof(float), False)


cdef inline MatrixView view_doubles(
    const double* data, Py_ssize_t row_count, Py_ssize_t column_count, Py_ssize_t stride
) noexcept nogil:
    """Return a view of float64 rows that start `stride` doubles apart."""
    return MatrixView(<const char*>data, row_count, column_count, stride * sizeof(double), True)


cdef inline const char* get_row(const MatrixView* matrix, Py_ssize_t row) noexcept nogil:
    """Return the address of a row, which the caller casts according to `matrix.is_double`."""
    return matrix.data + row * matrix.row_stride


cdef inline Py_ssize_t ceil_div(Py_ssize_t dividend, Py_ssize_t divisor) noexcept nogil:
    return (dividend + divisor - 1) // divisor


cdef inline Py_ssize_t round_up_to_cache_lines(Py_ssize_t float_count) noexcept nogil:
    """Return the number of floats in the cache lines that `float_count` floats occupy."""
    return ceil_div(float_count, CACHE_LINE_FLOATS) * CACHE_LINE_FLOATS


cdef inline void* align_to_cache_line(void* address) noexcept nogil:
    """Return the first cache line boundary at or after `address`."""
    cdef uintptr_t low_bits = CACHE_LINE_BYTES - 1
    return <void*>((<uintptr_t>address + low_bits) & ~low_bits)
