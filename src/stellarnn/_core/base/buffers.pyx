"""Access NumPy arrays through raw pointers, and allocate scratch memory.

No pointer or view holds a reference: the caller must keep the array alive.
"""

cimport numpy as cnp

cnp.import_array()


# Both are indexed by the dtype codes of buffers.pxd.
DTYPE_NAMES = ("bool", "int32", "int64", "float32", "float64")
cdef int[5] NUMPY_TYPES = [
    cnp.NPY_BOOL, cnp.NPY_INT32, cnp.NPY_INT64, cnp.NPY_FLOAT32, cnp.NPY_FLOAT64
]


cdef inline bint is_c_array(object array, int dtype) noexcept:
    """Return whether `array` is exactly an ndarray of `dtype`: native, aligned, C-contiguous."""
    return (
        cnp.PyArray_CheckExact(array)
        and cnp.PyArray_TYPE(<cnp.ndarray>array) == NUMPY_TYPES[dtype]
        and cnp.PyArray_ISCARRAY_RO(<cnp.ndarray>array)
    )


cdef str describe_array(object array):
    """Return the type, dtype and shape of a rejected argument, for an error message."""
    type_name = type(array).__name__
    if not cnp.PyArray_Check(array):
        return type_name
    return f"{type_name} of dtype {array.dtype} and shape {array.shape}"


cdef bint is_float_matrix(object array, Py_ssize_t column_count) noexcept:
    """Return whether `view_matrix` accepts `array` as a matrix of `column_count` columns."""
    return (
        (is_c_array(array, FLOAT32) or is_c_array(array, FLOAT64))
        and cnp.PyArray_NDIM(<cnp.ndarray>array) == 2
        and cnp.PyArray_DIM(<cnp.ndarray>array, 1) == column_count
    )


cdef MatrixView view_matrix(
    object array, Py_ssize_t column_count, Py_ssize_t row_count=-1
) except *:
    """Return a view of a float32 or float64 matrix, after checking its layout and shape.

    A negative `row_count` accepts any number of rows. If `array` is None, `data` is NULL.
    """
    cdef MatrixView view = MatrixView(
        data=NULL, row_count=0, column_count=column_count, row_stride=0, is_double=False
    )
    if array is None:
        return view
    if not is_float_matrix(array, column_count):
        raise ValueError(
            f"expected a C-contiguous float32 or float64 matrix of {column_count} columns, "
            f"got {describe_array(array)}"
        )
    if row_count >= 0 and len(array) != row_count:
        raise ValueError(f"expected a matrix of {row_count} rows, got {describe_array(array)}")
    view.data = cnp.PyArray_BYTES(<cnp.ndarray>array)
    view.row_count = cnp.PyArray_DIM(<cnp.ndarray>array, 0)
    view.row_stride = column_count * cnp.PyArray_ITEMSIZE(<cnp.ndarray>array)
    view.is_double = cnp.PyArray_TYPE(<cnp.ndarray>array) == cnp.NPY_FLOAT64
    return view


cdef void* get_data(object array, int dtype, Py_ssize_t size) except NULL:
    """Return the data pointer of `array`, after checking its layout, `dtype` and total `size`."""
    if not is_c_array(array, dtype) or cnp.PyArray_SIZE(<cnp.ndarray>array) != size:
        raise ValueError(
            f"expected a C-contiguous {DTYPE_NAMES[dtype]} array of {size} values, "
            f"got {describe_array(array)}"
        )
    return cnp.PyArray_DATA(<cnp.ndarray>array)


cdef const float* get_floats(object array, Py_ssize_t size) except NULL:
    return <const float*>get_data(array, FLOAT32, size)


cdef const double* get_doubles(object array, Py_ssize_t size) except NULL:
    return <const double*>get_data(array, FLOAT64, size)


cdef void* get_unchecked_data(object array) noexcept:
    """Return the data pointer of an array that the kernel has allocated itself."""
    return cnp.PyArray_DATA(<cnp.ndarray>array)


cdef object allocate_vector(Py_ssize_t size, int dtype):
    """Return an uninitialised one-dimensional array."""
    return cnp.PyArray_EMPTY(1, <cnp.npy_intp*>&size, NUMPY_TYPES[dtype], 0)


cdef object allocate_matrix(Py_ssize_t row_count, Py_ssize_t column_count):
    """Return an uninitialised float32 matrix."""
    cdef cnp.npy_intp[2] shape = [row_count, column_count]
    return cnp.PyArray_EMPTY(2, shape, cnp.NPY_FLOAT32, 0)


cdef class Arena:
    """Allocate uninitialised, cache-aligned memory that stays valid as long as this object."""

    def __cinit__(self):
        self.allocations = []

    cdef void* allocate(self, Py_ssize_t byte_count) except NULL:
        byte_array = allocate_vector(byte_count + CACHE_LINE_BYTES, BOOL)
        self.allocations.append(byte_array)
        return align_to_cache_line(get_unchecked_data(byte_array))

    cdef float* allocate_floats(self, Py_ssize_t count) except NULL:
        return <float*>self.allocate(count * sizeof(float))

    cdef double* allocate_doubles(self, Py_ssize_t count) except NULL:
        return <double*>self.allocate(count * sizeof(double))
