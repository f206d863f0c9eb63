cimport cython
from libc.stdint cimport int64_t

from ..base.buffers cimport Arena, MatrixView

# In the order of the names in preprocess.pyx.
cdef enum StepKind:
    NORMALISE, NOISE, ASINH, STANDARDISE, PROJECT

# A step that operates on a panel. Each kind sets only its own fields.
cdef struct PanelStep:
    StepKind kind
    Py_ssize_t line_count  # before the step
    # ASINH and STANDARDISE, with one value per line:
    const float* gain
    const float* offset
    const float* floor
    # PROJECT:
    const float* basis  # (samples, components)
    Py_ssize_t component_count
    Py_ssize_t rank  # the number of components that are subtracted to get the residual
    const float* spike_gain  # one per sample, or NULL for no spike feature

cdef struct AuxiliaryInput:
    Py_ssize_t column  # in an input row, or -1 if the rows do not include this input
    double centre
    double spread
    bint is_magnitude

# preprocess.pyx describes the input row, the staged row and the features.
cdef struct Pipeline:
    # The input row:
    Py_ssize_t column_count
    Py_ssize_t sample_count
    Py_ssize_t required_count  # the samples and the context, which must be finite
    # The first two steps:
    const double* level_weights  # one per sample
    Py_ssize_t auxiliary_count  # of the model, whether or not the rows include them
    AuxiliaryInput* auxiliary_inputs
    Py_ssize_t group_count
    const int64_t* group_bounds  # group i has the samples from bound i up to bound i + 1
    # The later steps:
    int step_count
    PanelStep* steps
    # The layout, which init_layout computes:
    Py_ssize_t staged_count
    Py_ssize_t staged_noise_index
    Py_ssize_t feature_count
    Py_ssize_t auxiliary_feature_index  # of the first auxiliary value
    Py_ssize_t spike_feature_index  # or -1
    Py_ssize_t panel_size
    Py_ssize_t scratch_size

cdef float* preprocess_panel(
    const Pipeline* pipeline, const MatrixView* values, const MatrixView* errors,
    Py_ssize_t first_row, Py_ssize_t row_count, float* scratch, bint* is_finite, float* noise,
) noexcept nogil
cdef MatrixView view_errors(errors, const MatrixView* values) except *


@cython.final
cdef class Preprocessor:
    cdef Pipeline pipeline
    cdef Arena arena
    cdef object steps  # keeps alive the arrays that `pipeline` points into
