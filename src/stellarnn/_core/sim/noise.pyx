"""Draw Poisson noise plus Gaussian read noise.

A pixel's position in the random stream is (star number) * (pixels per star) + (pixel index), where
the first row of the array has the star number `first_star`. Pixels are drawn in strips of
STRIP_SIZE. Strips start at positions that are multiples of STRIP_SIZE, wherever the array starts,
so a pixel's noise does not depend on how the stars are split among calls or threads.

The stream's `family` is the number of pixels per star. Its `draw` is detector << 16, plus 0 for
the read noise, 1 for Poisson inversion, and 2, 3, ... for the rounds of Poisson rejection.
"""

from libc.math cimport M_PI
from libc.stdint cimport uint32_t, uint64_t
from libc.string cimport memcpy, memset

from ..base.buffers cimport FLOAT64, MatrixView, ceil_div, get_data, view_matrix
from ..base.philox cimport RandomStream, generate_consecutive_bits
from ..base.simd cimport (
    DOUBLE_LANES, LANES, atomic_add, atomic_read, from_bits, is_less_f64, load_f64, load_i32,
    mul_add, pack_mask, splat, splat_f64, splat_u64, square_root, store, to_bits, to_float, vdouble,
    vfloat, vint32, vuint64,
)
from ..base.thread_pool cimport (
    IndexRange, ThreadPool, Worker, get_worker_range, run_on_workers, should_cancel,
)
from ..base.vector_math cimport absolute, compute_log, make_sign_mask, step_horner
from .poisson cimport ALL_DOUBLE_LANES, STRIP_SIZE, draw_poisson


# Above this mean, a double cannot represent every count that a draw may need.
MAX_MEAN = 1e15
# The next larger double, for a comparison with <.
cdef double MEAN_UPPER_BOUND = MAX_MEAN + 0.125

cdef enum:
    STRIPS_PER_CANCEL_CHECK = 64
    # A position gives 128 random bits, and a Gaussian draw needs 32.
    GAUSSIAN_POSITIONS = STRIP_SIZE // 4


cdef inline void draw_gaussian_pair(
    vint32 radius_bits, vint32 angle_bits, float* first_draws, float* second_draws
) noexcept nogil:
    """Store two vectors of standard normal draws, by the Box-Muller transform.

    The low 31 bits of each input give a radius and an angle within the first quadrant. The two
    sign bits reflect that point into the other quadrants.
    """
    cdef vint32 sign_mask = make_sign_mask()
    cdef vfloat uniform = mul_add(
        to_float(radius_bits & ~sign_mask), splat(0.5 ** 31), splat(0.5 ** 32)
    )
    # The angle is within 45 degrees of 0. Then cos - sin and cos + sin are sqrt(2) times the
    # cosine and sine of angle + 45 degrees, so the radius omits its usual factor sqrt(2).
    cdef vfloat radius = square_root(absolute(compute_log(uniform)))
    cdef vfloat angle = to_float(angle_bits << 1) * splat(M_PI / 4 * 0.5 ** 31)

    # The Taylor series of both functions, in nested form.
    cdef vfloat square = angle * angle
    cdef vfloat cosine = splat(1)
    cdef vfloat sine = splat(1)
    cdef int term
    for term in range(4, 0, -1):
        cosine = step_horner(cosine, square * splat(-1.0 / (2 * term * (2 * term - 1))), 1)
        sine = step_horner(sine, square * splat(-1.0 / (2 * term * (2 * term + 1))), 1)
    sine *= angle

    store(first_draws, from_bits(to_bits(radius * (cosine - sine)) ^ (radius_bits & sign_mask)))
    store(second_draws, from_bits(to_bits(radius * (cosine + sine)) ^ (angle_bits & sign_mask)))


cdef void draw_gaussian(RandomStream stream, uint64_t strip_position, float* draws) noexcept nogil:
    """Fill a strip of `draws` with standard normal numbers."""
    cdef uint64_t[2 * GAUSSIAN_POSITIONS] bits
    generate_consecutive_bits(stream, strip_position, GAUSSIAN_POSITIONS, bits)
    cdef const uint64_t* radius_bits = bits
    cdef const uint64_t* angle_bits = bits + GAUSSIAN_POSITIONS
    cdef float* second_half = draws + STRIP_SIZE // 2
    cdef Py_ssize_t vector
    for vector in range(STRIP_SIZE // 2 // LANES):
        draw_gaussian_pair(
            load_i32(radius_bits + vector * DOUBLE_LANES),
            load_i32(angle_bits + vector * DOUBLE_LANES),
            draws + vector * LANES,
            second_half + vector * LANES,
        )


cdef bint has_valid_means(const double* means) noexcept nogil:
    """Return whether all `means` of a strip are in [0, MAX_MEAN]. NaN is not."""
    cdef vuint64 is_valid = ~splat_u64(0)
    cdef vdouble mean
    cdef Py_ssize_t vector
    for vector in range(STRIP_SIZE // DOUBLE_LANES):
        mean = load_f64(means + vector * DOUBLE_LANES)
        is_valid &= ~is_less_f64(mean, splat_f64(0))
        is_valid &= is_less_f64(mean, splat_f64(MEAN_UPPER_BOUND))
    return pack_mask(is_valid) == ALL_DOUBLE_LANES


cdef bint add_strip_noise(const NoiseJob* job, uint64_t strip_position) noexcept nogil:
    """Draw the job's pixels in the strip at `strip_position`. Return False for an invalid mean."""
    # The job may cover only part of its first and last strips. The rest gets a mean of 0.
    cdef uint64_t start = max(strip_position, job.first_position)
    cdef uint64_t stop = min(strip_position + STRIP_SIZE, job.stop_position)
    cdef Py_ssize_t count = stop - start
    cdef Py_ssize_t strip_offset = start - strip_position
    cdef Py_ssize_t array_offset = start - job.first_position
    cdef double[STRIP_SIZE] means
    if count < STRIP_SIZE:
        memset(means, 0, sizeof(means))
    job.read_means(job, array_offset, count, means + strip_offset)
    if not has_valid_means(means):
        return False

    cdef double[STRIP_SIZE] draws
    cdef RandomStream poisson_stream = job.stream
    poisson_stream.draw += 1
    draw_poisson(poisson_stream, strip_position, means, draws)

    cdef float[STRIP_SIZE] gaussian_draws
    cdef double read_noise = job.read_noise
    cdef Py_ssize_t index
    if read_noise:
        draw_gaussian(job.stream, strip_position, gaussian_draws)
        for index in range(STRIP_SIZE):
            draws[index] += read_noise * gaussian_draws[index]
    job.write_draws(job, array_offset, count, draws + strip_offset)
    return True


cdef void add_worker_noise(void* job_pointer, Worker* worker) noexcept nogil:
    """Draw the strips of a `NoiseJob` that belong to `worker`."""
    cdef NoiseJob* job = <NoiseJob*>job_pointer
    cdef uint64_t first_strip = job.first_position // STRIP_SIZE
    cdef uint64_t last_strip = (job.stop_position - 1) // STRIP_SIZE
    cdef IndexRange strips = get_worker_range(worker, last_strip + 1 - first_strip)
    cdef Py_ssize_t strip
    for strip in range(strips.start, strips.stop):
        if strip % STRIPS_PER_CANCEL_CHECK == 0:
            if atomic_read(&job.has_invalid_mean) or should_cancel(worker):
                return
        if not add_strip_noise(job, (first_strip + strip) * STRIP_SIZE):
            atomic_add(&job.has_invalid_mean, 1)
            return


cdef void init_noise_job(
    NoiseJob* job, const MatrixView* pixels, double read_noise, uint64_t seed, uint64_t first_star,
    uint32_t detector,
) noexcept nogil:
    """Set all but the arrays and transfers of `job`, for a matrix of the shape of `pixels`."""
    job.pixel_count = pixels.column_count
    job.first_position = first_star * pixels.column_count
    job.stop_position = (first_star + pixels.row_count) * pixels.column_count
    job.read_noise = read_noise
    job.stream = RandomStream(seed=seed, draw=detector << 16, family=<uint32_t>pixels.column_count)
    job.has_invalid_mean = 0


cdef bint run_noise_job(NoiseJob* job, int thread_count) except -1:
    """Draw all strips of `job` without the GIL. Return False if a mean is invalid."""
    cdef Py_ssize_t total_pixels = job.stop_position - job.first_position
    if total_pixels == 0:
        return True
    cdef ThreadPool pool = ThreadPool(min(thread_count, ceil_div(total_pixels, STRIP_SIZE)))
    with pool, nogil:
        run_on_workers(&pool.state, add_worker_noise, job)
    return not job.has_invalid_mean


cdef void read_float_means(
    const NoiseJob* job, Py_ssize_t offset, Py_ssize_t count, double* strip
) noexcept nogil:
    cdef const float* means = <const float*>job.means + offset
    cdef Py_ssize_t index
    for index in range(count):
        strip[index] = means[index]


cdef void read_double_means(
    const NoiseJob* job, Py_ssize_t offset, Py_ssize_t count, double* strip
) noexcept nogil:
    memcpy(strip, <const double*>job.means + offset, count * sizeof(double))


cdef void write_plain_draws(
    const NoiseJob* job, Py_ssize_t offset, Py_ssize_t count, double* strip
) noexcept nogil:
    memcpy(job.draws + offset, strip, count * sizeof(double))


cdef void set_plain_arrays(NoiseJob* job, const MatrixView* means, double* draws) noexcept nogil:
    """Make `job` read its Poisson means from `means`, and write its results to `draws`."""
    job.means = means.data
    if means.is_double:
        job.read_means = read_double_means
    else:
        job.read_means = read_float_means
    job.draws = draws
    job.write_draws = write_plain_draws


def add_noise(
    means, draws, double read_noise, uint64_t seed, uint64_t first_star, int thread_count
):
    """Fill the float64 array `draws` with Poisson draws at `means`, plus Gaussian `read_noise`.

    Both arrays have shape (stars, pixels), and all three are in electrons. Return False if a mean
    is negative, NaN or above MAX_MEAN.
    """
    cdef MatrixView mean_view = view_matrix(means, means.shape[1])
    cdef Py_ssize_t size = mean_view.row_count * mean_view.column_count
    cdef NoiseJob job
    init_noise_job(&job, &mean_view, read_noise, seed, first_star, detector=0)
    set_plain_arrays(&job, &mean_view, <double*>get_data(draws, FLOAT64, size))
    return run_noise_job(&job, thread_count)
