from libc.stdint cimport uint64_t

from ..base.philox cimport MAX_CONSECUTIVE_POSITIONS, RandomStream
from ..base.simd cimport DOUBLE_LANES

cdef enum:
    # The pixels that are drawn together. Inversion needs half of a position's bits for each.
    STRIP_SIZE = 2 * MAX_CONSECUTIVE_POSITIONS
    ALL_DOUBLE_LANES = (1 << DOUBLE_LANES) - 1  # what pack_mask returns if every lane is set

cdef void draw_poisson(
    RandomStream stream, uint64_t strip_position, const double* means, double* draws
) noexcept nogil
