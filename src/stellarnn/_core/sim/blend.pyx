"""Interpolate spectra between the nodes of a model grid, as weighted geometric means.

The lanes of a vector are adjacent samples of one spectrum; nothing is transposed.
"""

from libc.stdint cimport int64_t

from ..base.buffers cimport (
    INT64, MatrixView, allocate_matrix, ceil_div, get_data, get_floats, get_unchecked_data,
    view_matrix,
)
from ..base.simd cimport LANES, load, mul_add, splat, store, vfloat
from ..base.thread_pool cimport run_parallel_loop
from ..base.vector_math cimport clamp, compute_exp2


cdef enum:
    SPECTRA_PER_ITEM = 64  # of the parallel loop
    MAX_LOG2_FLUX = 125  # within the range of compute_exp2


cdef struct BlendJob:
    MatrixView log2_table  # float32, at least one vector wide
    const int64_t* row_indices  # (spectra, terms)
    const float* weights  # (spectra, terms)
    Py_ssize_t spectrum_count
    Py_ssize_t term_count
    float* results  # (spectra, samples)


cdef inline void blend_spectrum(const BlendJob* job, Py_ssize_t spectrum) noexcept nogil:
    cdef const float* table = <const float*>job.log2_table.data
    cdef Py_ssize_t sample_count = job.log2_table.column_count
    cdef vfloat log2_flux, node_value
    cdef Py_ssize_t vector, sample, term
    for vector in range(ceil_div(sample_count, LANES)):
        sample = min(vector * LANES, sample_count - LANES)  # the last vector overlaps
        log2_flux = splat(0)
        for term in range(spectrum * job.term_count, (spectrum + 1) * job.term_count):
            node_value = load(table + job.row_indices[term] * sample_count + sample)
            log2_flux = mul_add(splat(job.weights[term]), node_value, log2_flux)
        store(
            job.results + spectrum * sample_count + sample,
            compute_exp2(clamp(log2_flux, MAX_LOG2_FLUX)),
        )


cdef void blend_item(const void* job_pointer, Py_ssize_t item, float* scratch) noexcept nogil:
    """Compute SPECTRA_PER_ITEM spectra of a `BlendJob`."""
    cdef const BlendJob* job = <const BlendJob*>job_pointer
    cdef Py_ssize_t start = item * SPECTRA_PER_ITEM
    cdef Py_ssize_t spectrum
    for spectrum in range(start, min(start + SPECTRA_PER_ITEM, job.spectrum_count)):
        blend_spectrum(job, spectrum)


def blend_rows(log2_table, row_indices, weights, int thread_count):
    """Return 2 ** sum over k of weights[i, k] * log2_table[row_indices[i, k]], for each i.

    `log2_table` is float32 of shape (nodes, samples). `row_indices` (int64) and `weights`
    (float32) have shape (spectra, terms). The result is float32 of shape (spectra, samples).
    """
    cdef BlendJob job
    job.log2_table = view_matrix(log2_table, log2_table.shape[1])
    if job.log2_table.is_double or job.log2_table.column_count < LANES:
        raise ValueError(
            f"log2_table must be float32 with at least {LANES} columns, "
            f"got {log2_table.dtype} of shape {log2_table.shape}"
        )
    node_count = job.log2_table.row_count
    if row_indices.size and not 0 <= row_indices.min() <= row_indices.max() < node_count:
        raise ValueError(
            f"row_indices must be in [0, {node_count}), "
            f"got {row_indices.min()} to {row_indices.max()}"
        )
    job.spectrum_count, job.term_count = row_indices.shape
    job.row_indices = <int64_t*>get_data(row_indices, INT64, row_indices.size)
    job.weights = get_floats(weights, row_indices.size)
    results = allocate_matrix(job.spectrum_count, job.log2_table.column_count)
    job.results = <float*>get_unchecked_data(results)
    run_parallel_loop(
        blend_item, &job, ceil_div(job.spectrum_count, SPECTRA_PER_ITEM), scratch_size=0,
        thread_count=thread_count,
    )
    return results
