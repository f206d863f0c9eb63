from libc.stdint cimport int32_t, int64_t

from ..base.buffers cimport MatrixView

cdef enum:
    MAX_OUTPUTS = 8

cdef struct RenderJob:
    # The operator. `Operator` in diva/simulate/tiles.py documents these fields.
    Py_ssize_t first_sample
    Py_ssize_t sample_count
    Py_ssize_t inner_line_count
    const float* log2_attenuation  # per unit of E(B-V), padded to whole cache lines
    Py_ssize_t tile_count
    const int32_t* tile_width
    const int64_t* tile_start
    const int32_t* input_line
    const float* weights  # (terms, TILE_OUTPUTS)
    int output_count
    Py_ssize_t output_widths[MAX_OUTPUTS]
    Py_ssize_t scratch_size
    # The stars, with one row or value each:
    MatrixView flux
    const float* ebv
    const float* brightness  # 10 ** (-0.4 V)
    float* outputs[MAX_OUTPUTS]

cdef RenderJob make_render_job(operator) except *
cdef void render_panel(
    const void* job_pointer, Py_ssize_t panel_index, float* scratch
) noexcept nogil
