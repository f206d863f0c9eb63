from libc.stdint cimport int64_t

from ..base.buffers cimport MatrixView
from .layers cimport Layer

cdef void apply_first_layer(
    const Layer* layer, const float* weights, const MatrixView* X, const int64_t* row_order,
    Py_ssize_t first_row, Py_ssize_t row_count, float* panel, bint keep_panel, float* outputs,
) noexcept nogil
