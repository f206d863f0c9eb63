"""Find the bad samples of spectra, in one pass and without temporary arrays.

A value is bad if it is not finite. An error is bad unless it is finite and positive, with one
exception: in a row without any such error, 0 means that the errors are unknown, and is valid.
"""

from libc.math cimport INFINITY

from .buffers cimport BOOL, MatrixView, get_data, get_row, real, view_matrix

import numpy as np


cdef bint is_finite_matrix(const MatrixView* matrix) noexcept nogil:
    """Return whether all values of a C-contiguous matrix are finite."""
    cdef Py_ssize_t size = matrix.row_count * matrix.column_count
    if matrix.is_double:
        return is_all_finite[double](<const double*>matrix.data, size)
    return is_all_finite[float](<const float*>matrix.data, size)


cdef inline bint scan_samples(
    const real* values, Py_ssize_t count, bint are_errors, unsigned char* mask
) noexcept nogil:
    """Return whether any value is bad, and set `mask` at the bad ones unless it is NULL.

    The loops use & and | in place of branches, so that the compiler vectorises them.
    """
    cdef real lower_bound = -INFINITY
    cdef int has_positive_error = 0
    cdef Py_ssize_t index
    if are_errors:
        lower_bound = 0
        for index in range(count):
            has_positive_error |= (values[index] > 0) & (values[index] < INFINITY)

    cdef int is_zero_valid = not has_positive_error
    cdef int has_bad_value = 0
    cdef int is_in_range, is_bad
    for index in range(count):
        is_in_range = (values[index] > lower_bound) & (values[index] < INFINITY)
        is_bad = not (is_in_range | (is_zero_valid & (values[index] == 0)))
        has_bad_value |= is_bad
        if mask != NULL:
            mask[index] |= is_bad
    return has_bad_value


cdef bint mark_bad_samples(
    const MatrixView* matrix, Py_ssize_t row, Py_ssize_t sample_count, bint are_errors,
    unsigned char* mask,
) noexcept nogil:
    """Return whether any of the first `sample_count` entries of `row` is bad.

    `mask`, unless NULL, is set at the bad entries. An absent matrix has none.
    """
    if matrix.data == NULL:
        return False
    cdef const char* samples = get_row(matrix, row)
    # A literal NULL gives the compiler a copy of the loop without the test of `mask`.
    if matrix.is_double:
        if mask == NULL:
            return scan_samples[double](<const double*>samples, sample_count, are_errors, NULL)
        return scan_samples[double](<const double*>samples, sample_count, are_errors, mask)
    if mask == NULL:
        return scan_samples[float](<const float*>samples, sample_count, are_errors, NULL)
    return scan_samples[float](<const float*>samples, sample_count, are_errors, mask)


cdef Py_ssize_t find_first_bad_row(
    const MatrixView* values, const MatrixView* errors
) noexcept nogil:
    """Return the index of the first row with a bad value or error, or else the row count."""
    cdef Py_ssize_t row
    for row in range(values.row_count):
        if mark_bad_samples(values, row, values.column_count, are_errors=False, mask=NULL):
            return row
        if mark_bad_samples(errors, row, values.column_count, are_errors=True, mask=NULL):
            return row
    return values.row_count


def find_bad_samples(values, errors, mask):
    """Return a boolean mask of the samples with a bad value or error, or None if it is all False.

    `values`, `errors` and `mask` have shape (rows, samples); the last two may be None. An
    existing `mask` is updated in place. A new one is allocated only if some sample is bad.
    """
    cdef MatrixView value_view = view_matrix(values, values.shape[1])
    cdef Py_ssize_t row_count = value_view.row_count
    cdef Py_ssize_t sample_count = value_view.column_count
    cdef MatrixView error_view = view_matrix(errors, sample_count, row_count)

    cdef Py_ssize_t first_row = 0
    if mask is None:
        with nogil:
            first_row = find_first_bad_row(&value_view, &error_view)
        if first_row == row_count:
            return None
        mask = np.zeros(values.shape, bool)

    cdef unsigned char* mask_data = <unsigned char*>get_data(mask, BOOL, row_count * sample_count)
    cdef unsigned char* row_mask
    cdef Py_ssize_t row
    with nogil:
        for row in range(first_row, row_count):
            row_mask = mask_data + row * sample_count
            mark_bad_samples(&value_view, row, sample_count, are_errors=False, mask=row_mask)
            mark_bad_samples(&error_view, row, sample_count, are_errors=True, mask=row_mask)
    return mask if mask.any() else None
