from libc.stdint cimport uint32_t, uint64_t

from .simd cimport DOUBLE_LANES, from_bits_f64, splat_f64, to_bits_f64, vdouble, vuint64

cdef enum:
    # Independent vectors are processed together, to hide the latency of a round.
    PHILOX_VECTORS = 4
    PHILOX_BATCH_SIZE = PHILOX_VECTORS * DOUBLE_LANES
    # The maximum `count` of generate_consecutive_bits.
    MAX_CONSECUTIVE_POSITIONS = 256

# A sequence of 128-bit random numbers, indexed by a 64-bit position. Streams that differ in any
# field are independent.
cdef struct RandomStream:
    uint64_t seed
    uint32_t draw
    uint32_t family

cdef void generate_bits(
    RandomStream stream, const uint64_t* positions, Py_ssize_t count, uint64_t* low_bits,
    uint64_t* high_bits,
) noexcept nogil
cdef void generate_consecutive_bits(
    RandomStream stream, uint64_t first_position, Py_ssize_t count, uint64_t* bits
) noexcept nogil


cdef inline vdouble to_uniform_f64(vuint64 bits) noexcept nogil:
    """Map random bits to the midpoint of one of 2**52 equal intervals between 0 and 1."""
    # As the mantissa of 1.0, the top 52 bits give a number in [1, 2).
    cdef vdouble one_to_two = from_bits_f64((bits >> 12) | to_bits_f64(splat_f64(1)))
    return one_to_two - splat_f64(1 - 0.5 ** 53)
