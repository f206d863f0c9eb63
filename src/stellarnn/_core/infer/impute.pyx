"""Impute the missing samples of a row, or a spike, from its other samples.

The factor model is row * gain / level = basis @ factors + noise, where `level` is the row's flux
level, and the factors and the noise are standard normal. The valid samples give a Gaussian
posterior for the factors. Its mean fills the first of IMPUTATIONS copies of the row, and fixed
draws from it fill the others, so that the spread of their predictions measures the information
that is missing. Throughout, `size` is the number of factors.
"""

from libc.math cimport fabs, isfinite, sqrt
from libc.string cimport memcpy, memset

from ..base.buffers cimport Arena, get_floats


IMPUTATION_COUNT = IMPUTATIONS

cdef enum:
    MAX_FACTORS = 256


cdef inline void update_precision(
    double* precision, const float* basis_row, Py_ssize_t size, double sign
) noexcept nogil:
    """Add one sample's term to `precision` if `sign` is 1, or remove it if `sign` is -1."""
    cdef double scale
    cdef Py_ssize_t row, column
    for row in range(size):
        scale = sign * basis_row[row]
        for column in range(size):
            precision[row * size + column] += scale * basis_row[column]


cdef int init_imputer(
    Imputer* imputer, model_imputer, Py_ssize_t sample_count, Arena arena
) except -1:
    """Point `imputer` at the arrays of the Python `model_imputer`, and compute its precision."""
    cdef Py_ssize_t size = model_imputer.basis.size // sample_count
    if not 0 < size <= MAX_FACTORS:
        raise ValueError(f"the imputer must have 1 to {MAX_FACTORS} components, got {size}")
    imputer.sample_count = sample_count
    imputer.factor_count = size
    imputer.gain = get_floats(model_imputer.gain, sample_count)
    imputer.mean_magnitude = get_floats(model_imputer.level, sample_count)
    imputer.basis = get_floats(model_imputer.basis, sample_count * size)
    imputer.normal_draws = get_floats(model_imputer.draws, IMPUTATIONS * size)
    imputer.whitened_basis = get_floats(model_imputer.whitened, sample_count * size)

    # precision = identity + basis.T @ basis
    cdef Py_ssize_t factor, sample
    imputer.precision = arena.allocate_doubles(size * size)
    memset(imputer.precision, 0, size * size * sizeof(double))
    for factor in range(size):
        imputer.precision[factor * size + factor] = 1
    for sample in range(sample_count):
        update_precision(imputer.precision, imputer.basis + sample * size, size, sign=1)
    return 0


cdef void factorise_cholesky(double* matrix, Py_ssize_t size) noexcept nogil:
    """Replace the upper triangle of `matrix` by U, such that matrix = U.T @ U."""
    cdef double* pivot_row
    cdef double scale
    cdef Py_ssize_t pivot, row, column
    for pivot in range(size):
        pivot_row = matrix + pivot * size
        scale = 1 / sqrt(pivot_row[pivot])
        for column in range(pivot, size):
            pivot_row[column] *= scale
        for row in range(pivot + 1, size):
            scale = pivot_row[row]
            for column in range(row, size):
                matrix[row * size + column] -= scale * pivot_row[column]


cdef void draw_factors(
    const Imputer* imputer, const double* upper, double* projection, double* factors
) noexcept nogil:
    """Set `factors`, of shape (factors, IMPUTATIONS), to draws from the posterior.

    They are inv(U) @ (inv(U.T) @ projection + normal_draws), where U is `upper`, the Cholesky
    factor of the posterior precision. `projection` is overwritten.
    """
    cdef Py_ssize_t size = imputer.factor_count
    cdef double[IMPUTATIONS] sums
    cdef Py_ssize_t row, column, draw
    # Forward substitution.
    for row in range(size):
        projection[row] /= upper[row * size + row]
        for column in range(row + 1, size):
            projection[column] -= projection[row] * upper[row * size + column]
    # Back substitution, for all draws at once.
    for row in range(size - 1, -1, -1):
        for draw in range(IMPUTATIONS):
            sums[draw] = projection[row] + imputer.normal_draws[draw * size + row]
        for column in range(row + 1, size):
            for draw in range(IMPUTATIONS):
                sums[draw] -= upper[row * size + column] * factors[column * IMPUTATIONS + draw]
        for draw in range(IMPUTATIONS):
            factors[row * IMPUTATIONS + draw] = sums[draw] / upper[row * size + row]


cdef inline double estimate_level(const Imputer* imputer, const double* row) noexcept nogil:
    """Return the magnitude of the finite samples of `row`, relative to the training set's."""
    cdef double magnitude_sum = 0
    cdef double expected_sum = 0
    cdef Py_ssize_t sample
    for sample in range(imputer.sample_count):
        if isfinite(row[sample]):
            magnitude_sum += fabs(row[sample]) * imputer.gain[sample]
            expected_sum += imputer.mean_magnitude[sample]
    return magnitude_sum / expected_sum


cdef inline void compute_posterior(
    const Imputer* imputer, const double* row, double level, double* precision, double* projection
) noexcept nogil:
    """Compute the posterior `precision`, and `projection` = basis.T @ row, from finite samples."""
    cdef Py_ssize_t size = imputer.factor_count
    cdef double value
    cdef Py_ssize_t sample, factor
    memcpy(precision, imputer.precision, size * size * sizeof(double))
    memset(projection, 0, size * sizeof(double))
    for sample in range(imputer.sample_count):
        if isfinite(row[sample]):
            value = row[sample] / level * imputer.gain[sample]
            for factor in range(size):
                projection[factor] += value * imputer.basis[sample * size + factor]
        else:
            update_precision(precision, imputer.basis + sample * size, size, sign=-1)


cdef void impute_missing(
    const Imputer* imputer, double* rows, Py_ssize_t column_count, double* workspace
) noexcept nogil:
    """Fill `rows`, of shape (IMPUTATIONS, column_count), with imputations of its first row.

    On entry, that row has NaN for its missing samples.
    """
    cdef Py_ssize_t size = imputer.factor_count
    cdef double* precision = workspace
    cdef double* projection = precision + size * size
    cdef double* factors = projection + size
    cdef double level = estimate_level(imputer, rows)
    compute_posterior(imputer, rows, level, precision, projection)
    factorise_cholesky(precision, size)
    draw_factors(imputer, precision, projection, factors)

    cdef double[IMPUTATIONS] sums
    cdef double loading
    cdef Py_ssize_t sample, factor, draw
    for draw in range(1, IMPUTATIONS):
        memcpy(rows + draw * column_count, rows, column_count * sizeof(double))
    for sample in range(imputer.sample_count):
        if isfinite(rows[sample]):
            continue
        memset(sums, 0, sizeof(sums))
        for factor in range(size):
            loading = imputer.basis[sample * size + factor]
            for draw in range(IMPUTATIONS):
                sums[draw] += loading * factors[factor * IMPUTATIONS + draw]
        for draw in range(IMPUTATIONS):
            rows[draw * column_count + sample] = sums[draw] * level / imputer.gain[sample]


cdef void impute_spike(
    const Imputer* imputer, double* row, Py_ssize_t candidate_count, double* workspace
) noexcept nogil:
    """Replace the worst outlier among the first `candidate_count` samples of `row`.

    That is the sample with the largest standardised leave-one-out residual. It is set to its
    prediction from the other samples, which does not depend on the size of the spike.
    """
    cdef Py_ssize_t size = imputer.factor_count
    cdef const float* basis = imputer.whitened_basis
    cdef double* projection = workspace
    cdef Py_ssize_t sample, factor
    memset(projection, 0, size * sizeof(double))
    for sample in range(imputer.sample_count):
        for factor in range(size):
            projection[factor] += row[sample] * imputer.gain[sample] * basis[sample * size + factor]

    cdef Py_ssize_t worst_sample = 0
    cdef double worst_score = 0
    cdef double correction = 0
    cdef double residual, residual_variance, score
    for sample in range(candidate_count):
        residual = row[sample] * imputer.gain[sample]
        residual_variance = 1
        for factor in range(size):
            residual -= projection[factor] * basis[sample * size + factor]
            residual_variance -= <double>basis[sample * size + factor] ** 2
        score = fabs(residual) / sqrt(residual_variance)
        if score > worst_score:
            worst_sample = sample
            worst_score = score
            correction = residual / residual_variance
    row[worst_sample] -= correction / imputer.gain[worst_sample]
