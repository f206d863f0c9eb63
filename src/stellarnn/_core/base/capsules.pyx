"""Wrap the handles of the C API in capsules, and check the buffers that a host program passes."""

from cpython.pycapsule cimport PyCapsule_GetContext, PyCapsule_New, PyCapsule_SetContext
from cpython.ref cimport Py_DECREF, Py_INCREF
from stellarnn_api cimport SNN_DOUBLE, SNN_FLOAT

from .buffers cimport MatrixView


# With fewer values than this, a buffer's size in bytes cannot overflow Py_ssize_t.
cdef size_t MAX_BUFFER_VALUES = <size_t>1 << 59


cdef void release_owner(object capsule) noexcept:
    Py_DECREF(<object>PyCapsule_GetContext(capsule))


cdef object create_capsule(void* handle, const char* name, object owner):
    """Return a capsule of `handle` that keeps `owner`, which holds the handle's memory, alive."""
    capsule = PyCapsule_New(handle, name, release_owner)
    Py_INCREF(owner)
    PyCapsule_SetContext(capsule, <void*>owner)
    return capsule


cdef bint is_valid_buffer(
    const void* data, int value_type, size_t row_count, size_t column_count
) noexcept nogil:
    """Return whether the arguments can describe a matrix. `value_type` is an `snn_type`."""
    if value_type != SNN_FLOAT and value_type != SNN_DOUBLE:
        return False
    if data == NULL and row_count > 0:
        return False
    return row_count < MAX_BUFFER_VALUES // max(column_count, <size_t>1)


cdef MatrixView view_buffer(
    const void* data, int value_type, size_t row_count, size_t column_count
) noexcept nogil:
    """Return a view of a host's C-contiguous matrix."""
    cdef bint is_double = value_type == SNN_DOUBLE
    cdef size_t item_size = sizeof(double) if is_double else sizeof(float)
    return MatrixView(
        <const char*>data, row_count, column_count, column_count * item_size, is_double
    )
