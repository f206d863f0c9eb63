from libc.math cimport NAN

from ..base.buffers cimport Arena
from .objective cimport Objective
from .trainer cimport TrainingState

# A search along W + step * D. line_search.pyx explains the cached first-layer products.
cdef struct LineSearch:
    Objective* objective
    const float* origin  # W
    const float* direction  # D
    # The latest trial:
    float trial_step
    float* trial_weights
    float* trial_gradient
    # Each cache has one panel for every PANEL_WIDTH rows, with one line per first-layer output.
    float* origin_sums  # X W, or NULL if nothing is cached
    float* direction_sums  # X D
    float* first_layer_deltas  # of the latest trial
    Py_ssize_t cache_panel_size
    # The first trial on a line updates the caches. It advances X W by the previous line's step, or
    # recomputes X W if that is NaN.
    bint is_first_trial
    float previous_step

cdef struct Trial:
    double step
    double loss
    double slope  # the derivative of the loss with respect to the step

cdef int init_line_search(
    LineSearch* search, TrainingState* training, const float* direction, Arena arena
) except -1
cdef Trial search_line(LineSearch* search, Trial start, double step) noexcept nogil


cdef inline void discard_cached_sums(LineSearch* search) noexcept nogil:
    """Make the next search recompute X W from the weights."""
    search.previous_step = NAN
