from .buffers cimport MatrixView, real

cdef bint is_finite_matrix(const MatrixView* matrix) noexcept nogil
cdef bint mark_bad_samples(
    const MatrixView* matrix, Py_ssize_t row, Py_ssize_t sample_count, bint are_errors,
    unsigned char* mask,
) noexcept nogil


cdef inline bint is_all_finite(const real* values, Py_ssize_t count) noexcept nogil:
    """Return whether all values are finite. The loop has no branch, so that it is vectorised."""
    cdef int has_non_finite = 0
    cdef Py_ssize_t index
    for index in range(count):
        has_non_finite |= values[index] - values[index] != 0  # NaN for both NaN and infinity
    return not has_non_finite
