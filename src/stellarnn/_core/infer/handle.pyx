"""Implement `snn_model` of the C API in include/stellarnn.h.

The function validates its own arguments, since no Python layer precedes it. It runs on the
caller's thread, through the same `estimate_panel` as calls from Python.
"""

cimport cython
from libc.stdint cimport int32_t
from libc.stdlib cimport free, malloc
from stellarnn_api cimport SNN_ABI_VERSION, SNN_BAD_ARGUMENT, SNN_NO_MEMORY, SNN_OK, snn_model

from ..base.buffers cimport CACHE_LINE_BYTES, align_to_cache_line
from ..base.capsules cimport create_capsule, is_valid_buffer, view_buffer
from ..base.panel cimport count_panels
from .estimate cimport EstimationJob, Estimator, Model, estimate_panel


cdef int predict_for_host(
    const snn_model* handle, size_t star_count, int value_type, const void* values,
    const void* errors, const unsigned char* mask, float* results, float* result_errors,
    int32_t* flags,
) noexcept nogil:
    """Implement `snn_model.predict`."""
    if handle == NULL or not is_valid_buffer(values, value_type, star_count, handle.inputs):
        return SNN_BAD_ARGUMENT
    if star_count > 0 and (results == NULL or flags == NULL):
        return SNN_BAD_ARGUMENT
    cdef EstimationJob job
    job.model = <const Model*>handle.state
    job.values = view_buffer(values, value_type, star_count, handle.inputs)
    job.errors = view_buffer(errors, value_type, star_count, handle.inputs)
    job.mask = mask
    job.results = results
    job.result_errors = result_errors
    job.flags = flags

    cdef void* memory = malloc(job.model.scratch_size * sizeof(float) + CACHE_LINE_BYTES)
    if memory == NULL:
        return SNN_NO_MEMORY
    cdef float* scratch = <float*>align_to_cache_line(memory)
    cdef Py_ssize_t panel_index
    for panel_index in range(count_panels(star_count)):
        estimate_panel(&job, panel_index, scratch)
    free(memory)
    return SNN_OK


@cython.final
cdef class ModelHandleOwner:
    """The memory of an `snn_model`, and a reference to the estimator that it points into."""

    cdef snn_model handle
    cdef Estimator estimator


def create_model_capsule(Estimator estimator not None):
    """Return a capsule named "stellarnn.model" that holds an `snn_model` for `estimator`."""
    cdef ModelHandleOwner owner = ModelHandleOwner()
    owner.estimator = estimator
    owner.handle.abi_version = SNN_ABI_VERSION
    owner.handle.inputs = estimator.model.pipeline.column_count
    owner.handle.outputs = estimator.model.output_count
    owner.handle.predict = predict_for_host
    owner.handle.state = &estimator.model
    return create_capsule(&owner.handle, "stellarnn.model", owner)
