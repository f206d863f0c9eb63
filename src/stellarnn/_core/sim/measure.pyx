"""Add noise to sums of pixels, given each sum and its variance.

An unweighted sum is exactly one Poisson draw plus read noise. A weighted sum is drawn as an
unweighted one times a gain, which gives it the right mean and variance. The variance is then
replaced by the one that an observer would estimate from the noisy counts.
"""

from libc.math cimport sqrtf
from libc.stdint cimport uint32_t, uint64_t

from ..base.buffers cimport FLOAT32, MatrixView, get_data, get_doubles, view_matrix
from .noise cimport NoiseJob, init_noise_job, run_noise_job
from .poisson cimport STRIP_SIZE

import numpy as np


cdef inline double compute_poisson_mean(
    float variance, double gain_squared, double read_variance
) noexcept nogil:
    """Return the mean for which variance = gain_squared * (mean + read_variance), at least 0."""
    cdef double mean = variance / gain_squared - read_variance
    return mean if mean > 0 else 0  # 0 for NaN too, so a NaN star draws nothing and stays NaN


cdef void read_poisson_means(
    const NoiseJob* job, Py_ssize_t offset, Py_ssize_t count, double* strip
) noexcept nogil:
    """Fill `strip` with the Poisson means that the variances imply. This is a `StripTransfer`."""
    cdef const float* variances = job.variances + offset
    cdef const double* gain_squared = job.gain_squared + offset % job.pixel_count
    cdef double read_variance = job.read_noise * job.read_noise
    cdef Py_ssize_t index
    for index in range(count):
        strip[index] = compute_poisson_mean(variances[index], gain_squared[index], read_variance)


cdef void write_measurements(
    const NoiseJob* job, Py_ssize_t offset, Py_ssize_t count, double* strip
) noexcept nogil:
    """Update the values and variances from the draws in `strip`. This is a `StripTransfer`."""
    cdef float* values = job.values + offset
    cdef float* variances = job.variances + offset
    cdef const double* gain_squared = job.gain_squared + offset % job.pixel_count
    cdef double read_variance = job.read_noise * job.read_noise
    cdef double mean, deviation, variance, min_variance
    cdef Py_ssize_t index
    for index in range(count):
        mean = compute_poisson_mean(variances[index], gain_squared[index], read_variance)
        deviation = strip[index] - mean
        values[index] = <float>(values[index] + sqrtf(<float>gain_squared[index]) * deviation)
        variance = variances[index] + gain_squared[index] * deviation
        min_variance = gain_squared[index] * read_variance
        variances[index] = <float>(min_variance if variance < min_variance else variance)


def add_measurement_noise(
    values, variances, gain_squared, double read_noise, uint64_t seed, uint64_t first_star,
    uint32_t detector, int thread_count,
):
    """Add noise to `values`, and replace `variances` by their estimates, in place.

    Both are float32 of shape (stars, pixels), in electrons; `gain_squared` is float64 of shape
    (pixels,). `seed`, `first_star` and `detector` select the random numbers, as noise.pyx
    describes. Return False if a Poisson mean exceeds MAX_MEAN.
    """
    cdef MatrixView value_view = view_matrix(values, len(gain_squared))
    cdef Py_ssize_t size = value_view.row_count * value_view.column_count
    cdef NoiseJob job
    init_noise_job(&job, &value_view, read_noise, seed, first_star, detector)
    # The gains repeat, so that a strip can continue from one star into the next.
    repeated_gains = np.resize(gain_squared, job.pixel_count + STRIP_SIZE)
    job.gain_squared = get_doubles(repeated_gains, job.pixel_count + STRIP_SIZE)
    job.values = <float*>get_data(values, FLOAT32, size)
    job.variances = <float*>get_data(variances, FLOAT32, size)
    job.read_means = read_poisson_means
    job.write_draws = write_measurements
    return run_noise_job(&job, thread_count)
