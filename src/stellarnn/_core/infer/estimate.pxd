cimport cython
from libc.stdint cimport int32_t, int64_t

from ..base.buffers cimport Arena, MatrixView
from ..net.ensemble cimport Ensemble
from .auxiliary_inputs cimport AuxiliaryCheck
from .impute cimport Imputer
from .novelty cimport NoveltyDetector
from .preprocess cimport Pipeline
from .reliability cimport ReliabilityChecks

cdef enum:
    NOISE_LEVEL_COUNT = 7

# The numbers from Target.pack_parameters in model/targets.py, in the same order. All fields are
# doubles, so that a float64 array can be cast to this struct.
cdef struct Target:
    double is_log
    double offset
    double scale
    double low
    double high
    double edge_low
    double edge_high
    double error_scale_without_errors
    double error_scale_with_errors
    double error_floor
    double noise_gain
    double noise_scales[NOISE_LEVEL_COUNT]

cdef struct Model:
    const Pipeline* pipeline
    Ensemble ensemble
    NoveltyDetector novelty
    Imputer imputer
    AuxiliaryCheck auxiliary_check
    ReliabilityChecks reliability  # unused for a classifier
    const Target* targets  # NULL for a classifier
    float min_probability  # a classifier's result is AMBIGUOUS if no class reaches this
    # The result column of each of the ensemble's targets or classes, or -1 if it is not requested.
    const int64_t* output_columns
    Py_ssize_t output_count
    # The samples of the input's first block. Only they can have bad errors, or be a spike.
    Py_ssize_t primary_sample_count
    # The column where a negative error marks a row with interpolated samples, or -1.
    Py_ssize_t interpolated_column
    Py_ssize_t networks_scratch_size
    Py_ssize_t scratch_size

cdef struct EstimationJob:
    const Model* model
    MatrixView values
    MatrixView errors  # optional
    const unsigned char* mask  # nonzero at bad samples; or NULL
    float* results  # (rows, outputs)
    float* result_errors  # (rows, outputs), or NULL
    int32_t* flags  # (rows)

cdef void estimate_panel(
    const void* job_pointer, Py_ssize_t panel_index, float* scratch
) noexcept nogil


@cython.final
cdef class Estimator:
    cdef Model model
    cdef Arena arena
    cdef list references  # keeps alive the objects that `model` points into
    cdef int init_preprocessing(self, python_model, input_indices) except -1
    cdef int init_networks(self, python_model) except -1
    cdef int init_outputs(self, python_model, output_indices) except -1
