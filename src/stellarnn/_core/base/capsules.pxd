from .buffers cimport MatrixView

cdef object create_capsule(void* handle, const char* name, object owner)
cdef bint is_valid_buffer(
    const void* data, int value_type, size_t row_count, size_t column_count
) noexcept nogil
cdef MatrixView view_buffer(
    const void* data, int value_type, size_t row_count, size_t column_count
) noexcept nogil
