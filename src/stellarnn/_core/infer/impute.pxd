from ..base.buffers cimport Arena

cdef enum:
    IMPUTATIONS = 16  # filled copies of each incomplete row

# The float arrays are those of Imputer in model/imputer.py.
cdef struct Imputer:
    Py_ssize_t sample_count
    Py_ssize_t factor_count
    const float* gain  # (samples): scales each sample to units of its noise
    const float* mean_magnitude  # (samples): of each sample in those units
    const float* basis  # (samples, factors)
    const float* normal_draws  # (IMPUTATIONS, factors); the first row is 0
    # (samples, factors): the basis times the inverse Cholesky factor of `precision`.
    const float* whitened_basis
    double* precision  # (factors, factors): of the factors' posterior, if no sample is missing

cdef int init_imputer(
    Imputer* imputer, model_imputer, Py_ssize_t sample_count, Arena arena
) except -1
cdef void impute_missing(
    const Imputer* imputer, double* rows, Py_ssize_t column_count, double* workspace
) noexcept nogil
cdef void impute_spike(
    const Imputer* imputer, double* row, Py_ssize_t candidate_count, double* workspace
) noexcept nogil


cdef inline Py_ssize_t get_workspace_size(const Imputer* imputer) noexcept nogil:
    """Return the number of doubles in the `workspace` of `impute_missing` and `impute_spike`."""
    return imputer.factor_count * (imputer.factor_count + 1 + IMPUTATIONS)
