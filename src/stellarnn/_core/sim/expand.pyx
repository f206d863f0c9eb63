"""Compute spectra from their coefficients in a basis, with errors from the full covariance.

The variance of a sample is linear in the covariances of the coefficients. These are ordered as
the squared errors, and then each pair in the order of `numpy.tril_indices(terms, -1)`. With one
line per covariance, the variances of a panel of stars are a single matrix product.
"""

from ..base.buffers cimport (
    FLOAT32, MatrixView, get_data, get_doubles, get_floats, get_row, view_matrix,
)
from ..base.panel cimport (
    PANEL_WIDTH, count_lanes, count_panel_rows, count_panels, load_panel, store_panel,
)
from ..base.products cimport Product, make_product, multiply_dense, skip_prefetch
from ..base.simd cimport (
    DOUBLE_LANES, LANES, is_less, load, load_f64, mul_add_f64, splat, splat_f64, square_root, store,
    store_f64, vdouble, vfloat,
)
from ..base.thread_pool cimport run_parallel_loop
from ..base.vector_math cimport absolute, select_or_zero

# The flux is summed in tiles of adjacent samples of one star.
cdef enum:
    FLUX_TILE_VECTORS = 4
    FLUX_TILE_SAMPLES = FLUX_TILE_VECTORS * DOUBLE_LANES

# The basis must have a multiple of this many columns: whole tiles on every instruction set.
BASIS_PADDING = 32


cdef struct ExpansionJob:
    MatrixView coefficients  # float64
    MatrixView errors  # optional
    MatrixView correlations  # optional
    const double* basis  # (terms, padded_sample_count)
    const float* covariance_weights  # (samples, covariance_count)
    Py_ssize_t covariance_count
    Py_ssize_t sample_count
    Py_ssize_t padded_sample_count
    double scale
    float* flux
    float* flux_error
    Py_ssize_t output_stride  # floats from one row of `flux` or `flux_error` to the next


cdef void expand_flux(const ExpansionJob* job, Py_ssize_t row, double* buffer) noexcept nogil:
    """Write the flux of one star. The terms cancel, so they are summed in double precision."""
    cdef const double* coefficients = <const double*>get_row(&job.coefficients, row)
    cdef vdouble[FLUX_TILE_VECTORS] sums
    cdef const double* basis_row
    cdef Py_ssize_t tile, term, sample
    cdef int vector
    for tile in range(job.padded_sample_count // FLUX_TILE_SAMPLES):
        sample = tile * FLUX_TILE_SAMPLES
        for vector in range(FLUX_TILE_VECTORS):
            sums[vector] = splat_f64(0)
        for term in range(job.coefficients.column_count):
            basis_row = job.basis + term * job.padded_sample_count + sample
            for vector in range(FLUX_TILE_VECTORS):
                sums[vector] = mul_add_f64(
                    splat_f64(coefficients[term]), load_f64(basis_row + vector * DOUBLE_LANES),
                    sums[vector],
                )
        for vector in range(FLUX_TILE_VECTORS):
            store_f64(buffer + sample + vector * DOUBLE_LANES, sums[vector] * splat_f64(job.scale))
    for sample in range(job.sample_count):
        job.flux[row * job.output_stride + sample] = <float>buffer[sample]


cdef void convert_correlations(
    const float* errors, float* correlations, Py_ssize_t term_count, Py_ssize_t lane_count
) noexcept nogil:
    """Multiply each line of `correlations` by its two lines of `errors`, to give a covariance."""
    cdef float* line = correlations
    cdef vfloat correlation, first_error, second_error
    cdef Py_ssize_t first, second, vector, lane
    for first in range(term_count):
        for second in range(first):
            for vector in range(lane_count // LANES):
                lane = vector * LANES
                correlation = load(line + lane)
                # NaN, and any other value far outside [-1, 1], counts as 0.
                correlation = select_or_zero(is_less(absolute(correlation), splat(2)), correlation)
                first_error = load(errors + first * PANEL_WIDTH + lane)
                second_error = load(errors + second * PANEL_WIDTH + lane)
                store(line + lane, correlation * first_error * second_error)
            line += PANEL_WIDTH


cdef inline Py_ssize_t load_covariances(
    const ExpansionJob* job, Py_ssize_t first_row, Py_ssize_t row_count, float* panel
) noexcept nogil:
    """Fill `panel` with the covariances of the coefficients, and return its number of lines."""
    cdef Py_ssize_t term_count = job.coefficients.column_count
    cdef Py_ssize_t lane_count = count_lanes(row_count)
    cdef Py_ssize_t line_count = term_count
    cdef float* pair_lines = panel + term_count * PANEL_WIDTH
    load_panel(&job.errors, NULL, first_row, row_count, panel)
    if job.correlations.data != NULL:
        load_panel(&job.correlations, NULL, first_row, row_count, pair_lines)
        convert_correlations(panel, pair_lines, term_count, lane_count)
        line_count = job.covariance_count

    cdef Py_ssize_t line, vector, offset
    for line in range(term_count):
        for vector in range(lane_count // LANES):
            offset = line * PANEL_WIDTH + vector * LANES
            store(panel + offset, load(panel + offset) * load(panel + offset))
    return line_count


cdef inline void expand_errors(
    const ExpansionJob* job, Py_ssize_t first_row, Py_ssize_t row_count, float* scratch
) noexcept nogil:
    """Write the flux errors of one panel. `scratch` holds the covariances, and then the result."""
    cdef float* covariances = scratch
    cdef float* result = covariances + job.covariance_count * PANEL_WIDTH
    cdef Py_ssize_t lane_count = count_lanes(row_count)
    cdef Py_ssize_t line_count = load_covariances(job, first_row, row_count, covariances)
    cdef Product variances = make_product(
        covariances, result, job.covariance_weights,
        term_count=line_count, term_stride=1, output_stride=job.covariance_count,
    )
    multiply_dense(&variances, job.sample_count, lane_count, skip_prefetch())

    cdef Py_ssize_t line, vector, offset
    for line in range(job.sample_count):
        for vector in range(lane_count // LANES):
            offset = line * PANEL_WIDTH + vector * LANES
            store(result + offset, square_root(load(result + offset)) * splat(job.scale))
    store_panel(
        result, job.sample_count, row_count, job.flux_error + first_row * job.output_stride,
        job.output_stride,
    )


cdef void expand_panel(
    const void* job_pointer, Py_ssize_t panel_index, float* scratch
) noexcept nogil:
    """Write the flux, and any errors, for one panel of an `ExpansionJob`."""
    cdef const ExpansionJob* job = <const ExpansionJob*>job_pointer
    cdef Py_ssize_t first_row = panel_index * PANEL_WIDTH
    cdef Py_ssize_t row_count = count_panel_rows(job.coefficients.row_count, first_row)
    cdef Py_ssize_t row
    for row in range(first_row, first_row + row_count):
        expand_flux(job, row, <double*>scratch)
    if job.errors.data != NULL:
        expand_errors(job, first_row, row_count, scratch)


cdef int check_job(const ExpansionJob* job, Py_ssize_t first_column) except -1:
    if not job.coefficients.is_double:
        raise ValueError("coefficients must be a float64 matrix")
    if job.padded_sample_count % BASIS_PADDING or job.padded_sample_count < job.sample_count:
        raise ValueError(
            f"basis must have a multiple of {BASIS_PADDING} columns, and at least "
            f"{job.sample_count}, got {job.padded_sample_count}"
        )
    cdef Py_ssize_t max_first_column = job.output_stride - job.sample_count
    if not 0 <= first_column <= max_first_column:
        raise ValueError(f"first_column must be in [0, {max_first_column}], got {first_column}")
    return 0


def expand_coefficients(
    basis, covariance_weights, double scale, coefficients, errors, correlations, flux, flux_error,
    Py_ssize_t first_column, int thread_count,
):
    """Write the spectra into `flux` and, if there are `errors`, their errors into `flux_error`.

    Parameters
    ----------
    basis : float64 array, shape (terms, padded samples)
        Padded with columns of 0 to a multiple of BASIS_PADDING.
    covariance_weights : float32 array, shape (samples, terms * (terms + 1) / 2)
        What each covariance contributes to the variance of each sample.
    scale : float
        Multiplies the results. The first two arrays omit it, so that squares do not underflow.
    coefficients, errors : arrays, shape (stars, terms)
        The coefficients are float64, and `errors` may be None.
    correlations : array, shape (stars, terms * (terms - 1) / 2), or None
    flux, flux_error : float32 arrays, shape (stars, columns)
        The outputs, of which the columns from `first_column` on receive the samples.
    """
    cdef Py_ssize_t term_count = len(basis)
    cdef Py_ssize_t pair_count = term_count * (term_count - 1) // 2
    cdef ExpansionJob job
    job.covariance_count = term_count + pair_count
    job.sample_count = len(covariance_weights)
    job.padded_sample_count = basis.shape[1]
    job.output_stride = flux.shape[1]
    job.scale = scale
    job.coefficients = view_matrix(coefficients, term_count)
    check_job(&job, first_column)

    cdef Py_ssize_t star_count = job.coefficients.row_count
    cdef Py_ssize_t output_size = star_count * job.output_stride
    job.errors = view_matrix(errors, term_count, star_count)
    job.correlations = view_matrix(correlations, pair_count, star_count)
    job.basis = get_doubles(basis, term_count * job.padded_sample_count)
    job.covariance_weights = get_floats(covariance_weights, job.sample_count * job.covariance_count)
    job.flux = <float*>get_data(flux, FLOAT32, output_size) + first_column
    job.flux_error = <float*>get_data(flux_error, FLOAT32, output_size) + first_column
    cdef Py_ssize_t scratch_size = (job.covariance_count + job.padded_sample_count) * PANEL_WIDTH
    run_parallel_loop(expand_panel, &job, count_panels(star_count), scratch_size, thread_count)
