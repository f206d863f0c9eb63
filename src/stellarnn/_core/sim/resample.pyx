"""Resample spectra by multiplying each row with a sparse matrix, summing in double precision."""

from libc.math cimport sqrt
from libc.stdint cimport int64_t

from ..base.buffers cimport (
    INT64, MatrixView, ceil_div, get_data, get_doubles, get_row, get_unchecked_data, real,
    view_matrix,
)
from ..base.thread_pool cimport run_parallel_loop

import numpy as np


cdef enum:
    ROWS_PER_ITEM = 64  # of the parallel loop
    ROWS_PER_GROUP = 8  # their sums are independent, which hides the latency of each addition


cdef struct ResamplingJob:
    MatrixView values
    # The matrix in CSR form: SciPy's indptr, indices and data.
    const int64_t* term_starts
    const int64_t* term_columns
    const double* term_weights
    Py_ssize_t output_count  # samples in each resampled row
    bint in_quadrature
    void* results  # (rows, output_count), with the dtype of `values`


cdef inline void resample_rows(
    const ResamplingJob* job, const real* rows, real* results, int row_count, bint in_quadrature
) noexcept nogil:
    """Resample `row_count` rows together; the loops are unrolled because that is a constant."""
    cdef Py_ssize_t stride = job.values.column_count
    cdef double[ROWS_PER_GROUP] sums
    cdef const real* column
    cdef double weight, value
    cdef Py_ssize_t output, term
    cdef int row
    for output in range(job.output_count):
        for row in range(row_count):
            sums[row] = 0
        for term in range(job.term_starts[output], job.term_starts[output + 1]):
            weight = job.term_weights[term]
            column = rows + job.term_columns[term]
            for row in range(row_count):
                value = weight * column[row * stride]
                sums[row] += value * value if in_quadrature else value
        for row in range(row_count):
            value = sqrt(sums[row]) if in_quadrature else sums[row]
            results[row * job.output_count + output] = <real>value


cdef inline void resample_group(
    const ResamplingJob* job, const real* rows, real* results, Py_ssize_t remaining_rows
) noexcept nogil:
    """Resample ROWS_PER_GROUP rows together or, if fewer remain, those one at a time."""
    cdef Py_ssize_t row
    if remaining_rows < ROWS_PER_GROUP:
        for row in range(remaining_rows):
            resample_rows(
                job, rows + row * job.values.column_count, results + row * job.output_count, 1,
                job.in_quadrature,
            )
    elif job.in_quadrature:  # passed on as a constant, which removes the test from the inner loop
        resample_rows(job, rows, results, ROWS_PER_GROUP, True)
    else:
        resample_rows(job, rows, results, ROWS_PER_GROUP, False)


cdef void resample_item(const void* job_pointer, Py_ssize_t item, float* scratch) noexcept nogil:
    """Resample ROWS_PER_ITEM rows of a `ResamplingJob`."""
    cdef const ResamplingJob* job = <const ResamplingJob*>job_pointer
    cdef Py_ssize_t item_start = item * ROWS_PER_ITEM
    cdef Py_ssize_t row_count = min(job.values.row_count - item_start, <Py_ssize_t>ROWS_PER_ITEM)
    cdef const char* rows
    cdef Py_ssize_t group, first_row, remaining_rows, result_offset
    for group in range(ceil_div(row_count, ROWS_PER_GROUP)):
        first_row = item_start + group * ROWS_PER_GROUP
        rows = get_row(&job.values, first_row)
        remaining_rows = job.values.row_count - first_row
        result_offset = first_row * job.output_count
        if job.values.is_double:
            resample_group[double](
                job, <const double*>rows, <double*>job.results + result_offset, remaining_rows
            )
        else:
            resample_group[float](
                job, <const float*>rows, <float*>job.results + result_offset, remaining_rows
            )


def resample_spectra(matrix, values, bint in_quadrature, int thread_count):
    """Return `values @ matrix.T`, with the dtype of `values`.

    `matrix` is a float64 CSR array of shape (new samples, old samples), and `values` has shape
    (rows, old samples). With `in_quadrature`, which is for errors, the result is the root of the
    sum of the squared terms.
    """
    cdef ResamplingJob job
    job.values = view_matrix(values, matrix.shape[1])
    job.output_count = matrix.shape[0]
    job.in_quadrature = in_quadrature

    term_starts = matrix.indptr.astype(np.int64)
    term_columns = matrix.indices.astype(np.int64)
    job.term_starts = <int64_t*>get_data(term_starts, INT64, job.output_count + 1)
    cdef Py_ssize_t term_count = job.term_starts[job.output_count]
    job.term_columns = <int64_t*>get_data(term_columns, INT64, term_count)
    job.term_weights = get_doubles(matrix.data, term_count)

    results = np.empty((job.values.row_count, job.output_count), values.dtype)
    job.results = get_unchecked_data(results)
    run_parallel_loop(
        resample_item, &job, ceil_div(job.values.row_count, ROWS_PER_ITEM), scratch_size=0,
        thread_count=thread_count,
    )
    return results
