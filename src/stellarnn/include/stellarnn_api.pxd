# Cython declarations of the C API of stellarnn. stellarnn.h documents each of them.

from libc.stdint cimport int32_t, uint64_t

cdef extern from "stellarnn.h":
    enum:
        SNN_ABI_VERSION
        SNN_OK, SNN_BAD_ARGUMENT, SNN_BAD_VALUE, SNN_NOT_COVERED, SNN_NO_MEMORY
        SNN_UNUSABLE, SNN_UNFAMILIAR, SNN_INCOMPLETE, SNN_EDGE, SNN_AMBIGUOUS
        SNN_FLOAT, SNN_DOUBLE

    ctypedef struct snn_model:
        int abi_version
        size_t inputs, outputs
        int (*predict)(const snn_model* model, size_t stars, int type, const void* values,
                       const void* errors, const unsigned char* mask, float* results,
                       float* result_errors, int32_t* flags) noexcept nogil
        const void* state

    ctypedef struct snn_instrument:
        int abi_version
        size_t samples, pixels, bands
        double background, read_noise
        int (*render)(const snn_instrument* instrument, size_t stars, int type, const void* flux,
                      const double* v_mag, const double* ebv, float* pixels,
                      float* bands) noexcept nogil
        int (*add_noise)(size_t stars, size_t pixels, int type, const void* electrons,
                         double read_noise, uint64_t seed, uint64_t start,
                         double* noisy) noexcept nogil
        const void* state

    const snn_model* snn_model_from(object capsule) except NULL
    const snn_instrument* snn_instrument_from(object capsule) except NULL
