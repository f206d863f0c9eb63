from libc.stdint cimport uint32_t, uint64_t

from ..base.buffers cimport MatrixView
from ..base.philox cimport RandomStream

cdef struct NoiseJob

# Copies `count` pixels between `strip` and a job's flattened arrays, from index `offset` on.
ctypedef void (*StripTransfer)(
    const NoiseJob* job, Py_ssize_t offset, Py_ssize_t count, double* strip
) noexcept nogil

# The docstring of noise.pyx defines the terms "position" and "strip".
cdef struct NoiseJob:
    Py_ssize_t pixel_count  # per star
    uint64_t first_position
    uint64_t stop_position  # exclusive
    double read_noise
    RandomStream stream
    int has_invalid_mean  # atomic
    StripTransfer read_means
    StripTransfer write_draws
    # The arrays of the transfers in noise.pyx:
    const void* means
    double* draws
    # The arrays of the transfers in measure.pyx:
    float* values
    float* variances
    const double* gain_squared

cdef void init_noise_job(
    NoiseJob* job, const MatrixView* pixels, double read_noise, uint64_t seed, uint64_t first_star,
    uint32_t detector,
) noexcept nogil
cdef void set_plain_arrays(NoiseJob* job, const MatrixView* means, double* draws) noexcept nogil
cdef bint add_strip_noise(const NoiseJob* job, uint64_t strip_position) noexcept nogil
cdef bint run_noise_job(NoiseJob* job, int thread_count) except -1
