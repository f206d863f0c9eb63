from ..net.ensemble cimport Ensemble, EnsembleOutput
from .preprocess cimport Pipeline

# The arrays are those of AuxiliaryInputCheck in model/auxiliary_inputs.py.
cdef struct AuxiliaryCheck:
    Py_ssize_t input_count  # 0 for a model without this check
    Py_ssize_t first_line  # of the auxiliary values, and then their presence, among the features
    Py_ssize_t scratch_size
    const float* missing_features  # (2 * inputs): the features of a star without any input
    const float* low  # (inputs), as is `high`: the permitted range of each value's feature
    const float* high
    const float* max_shift  # (targets), in standard deviations

cdef AuxiliaryCheck make_auxiliary_check(
    model_check, const Pipeline* pipeline, Py_ssize_t target_count
) except *
cdef EnsembleOutput run_checked_ensemble(
    const AuxiliaryCheck* check, const Ensemble* ensemble, float* features, float* scratch,
    Py_ssize_t row_count, bint are_imputations, int* flags,
) noexcept nogil
