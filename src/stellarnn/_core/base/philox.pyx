"""Generate random bits with Philox4x32-10 (Salmon, Moraes, Dror and Shaw 2011).

The generator has no state: 128 random bits are a function of a key and a counter, so threads can
generate any part of a stream in any order. The key is the stream's `seed`. The counter's four
32-bit words are the low and high halves of a position, then the stream's `draw` and `family`.
"""

from libc.stdint cimport uint32_t, uint64_t

from .buffers cimport ceil_div
from .simd cimport DOUBLE_LANES, load_u64, multiply_low_halves, splat_u64, store_u64, vuint64


cdef enum:
    ROUND_COUNT = 10


cdef inline void apply_round(vuint64* words, uint32_t key0, uint32_t key1) noexcept nogil:
    """Apply one Philox round, with the paper's multipliers, to four vectors of words.

    Each 32-bit word is in the low half of a 64-bit lane, and the high half is ignored.
    """
    cdef vuint64 product0 = multiply_low_halves(words[0], splat_u64(0xD2511F53U))
    cdef vuint64 product2 = multiply_low_halves(words[2], splat_u64(0xCD9E8D57U))
    words[0] = (product2 >> 32) ^ words[1] ^ splat_u64(key0)
    words[2] = (product0 >> 32) ^ words[3] ^ splat_u64(key1)
    words[1] = product2
    words[3] = product0


cdef inline vuint64 join_words(vuint64 low_word, vuint64 high_word) noexcept nogil:
    return (low_word & splat_u64(0xFFFFFFFFU)) | (high_word << 32)


cdef void generate_bits(
    RandomStream stream, const uint64_t* positions, Py_ssize_t count, uint64_t* low_bits,
    uint64_t* high_bits,
) noexcept nogil:
    """Write the low and high 64 bits of `stream` at each of `count` positions.

    All three arrays must be padded to a multiple of PHILOX_BATCH_SIZE.
    """
    cdef vuint64[PHILOX_VECTORS][4] words
    cdef uint32_t key0, key1
    cdef Py_ssize_t batch, offset
    cdef int vector, _round
    for batch in range(ceil_div(count, PHILOX_BATCH_SIZE)):
        for vector in range(PHILOX_VECTORS):
            offset = batch * PHILOX_BATCH_SIZE + vector * DOUBLE_LANES
            words[vector][0] = load_u64(positions + offset)
            words[vector][1] = words[vector][0] >> 32
            words[vector][2] = splat_u64(stream.draw)
            words[vector][3] = splat_u64(stream.family)

        key0 = <uint32_t>stream.seed
        key1 = <uint32_t>(stream.seed >> 32)
        for _round in range(ROUND_COUNT):
            for vector in range(PHILOX_VECTORS):
                apply_round(words[vector], key0, key1)
            # The paper's key schedule.
            key0 += 0x9E3779B9U
            key1 += 0xBB67AE85U

        for vector in range(PHILOX_VECTORS):
            offset = batch * PHILOX_BATCH_SIZE + vector * DOUBLE_LANES
            store_u64(low_bits + offset, join_words(words[vector][0], words[vector][1]))
            store_u64(high_bits + offset, join_words(words[vector][2], words[vector][3]))


cdef void generate_consecutive_bits(
    RandomStream stream, uint64_t first_position, Py_ssize_t count, uint64_t* bits
) noexcept nogil:
    """Fill `bits` from `count` consecutive positions: all low halves, then all high halves.

    `count` is a multiple of PHILOX_BATCH_SIZE, and at most MAX_CONSECUTIVE_POSITIONS.
    """
    cdef uint64_t[MAX_CONSECUTIVE_POSITIONS] positions
    cdef Py_ssize_t index
    for index in range(count):
        positions[index] = first_position + index
    generate_bits(stream, positions, count, bits, bits + count)


def generate_philox_bits(uint64_t seed, uint64_t position, uint32_t draw, uint32_t family):
    """Return the low and high 64 random bits for this key and counter. Only tests call this."""
    cdef uint64_t[2 * PHILOX_BATCH_SIZE] bits
    generate_consecutive_bits(RandomStream(seed, draw, family), position, PHILOX_BATCH_SIZE, bits)
    return bits[0], bits[PHILOX_BATCH_SIZE]
