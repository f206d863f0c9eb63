"""Draw exact Poisson numbers for a strip of pixels, in double precision.

Means below INVERSION_LIMIT use inversion of the cumulative distribution. Larger ones use the
transformed rejection method PTRS of Hörmann 1993. Each lane of a vector is one pixel.
"""

from libc.math cimport M_PI
from libc.stdint cimport uint64_t

from ..base.buffers cimport ceil_div
from ..base.philox cimport (
    PHILOX_BATCH_SIZE, RandomStream, generate_bits, generate_consecutive_bits, to_uniform_f64,
)
from ..base.simd cimport (
    DOUBLE_LANES, from_bits_f64, is_less_f64, load_f64, load_u64, mul_add_f64, pack_mask, splat_f64,
    splat_u64, square_root_f64, store_f64, to_bits_f64, vdouble, vuint64,
)
from ..base.vector_math cimport (
    absolute_f64, compute_exp_f64, compute_log_ratio_f64, round_f64, select_or_zero_f64,
    step_horner_f64, to_double,
)


cdef enum:
    INVERSION_LIMIT = 24
    MAX_INVERSION_STEPS = 128
    # Independent vectors are inverted together, to hide the latency of each step.
    INVERSION_VECTORS = 4
    INVERSION_BATCH_SIZE = INVERSION_VECTORS * DOUBLE_LANES
    STEPS_PER_EXIT_TEST = 2

MIN_REJECTION_MEAN = INVERSION_LIMIT  # for the tests

cdef double[MAX_INVERSION_STEPS + 1] RECIPROCALS = [
    1.0 / max(step, 1) for step in range(MAX_INVERSION_STEPS + 1)
]


cdef inline bint has_any_sign_bit(vuint64 bits) noexcept nogil:
    """Return whether the top bit of any lane is set."""
    # Give 1.0 the sign of each lane, so that a floating-point comparison can test it.
    cdef vuint64 signed_one = (bits & to_bits_f64(splat_f64(-1))) | to_bits_f64(splat_f64(1))
    return pack_mask(is_less_f64(from_bits_f64(signed_one), splat_f64(0))) != 0


cdef void draw_by_inversion(
    const double* means, const uint64_t* bits, double* draws
) noexcept nogil:
    """Draw INVERSION_BATCH_SIZE pixels. Those with a mean of INVERSION_LIMIT or more get 0.

    The probabilities P(0), P(1), ... are subtracted from a uniform number, and the draw is the
    number of steps after which the remainder is still positive. All lanes take the same steps, so
    each lane counts those after which its remainder is negative, and subtracts them at the end.
    """
    cdef vdouble[INVERSION_VECTORS] mean, probability, remainder
    cdef vuint64[INVERSION_VECTORS] negative_steps
    cdef vuint64 is_unfinished  # in the sign bit
    cdef vdouble uniform
    cdef int vector, _step
    for vector in range(INVERSION_VECTORS):
        mean[vector] = load_f64(means + vector * DOUBLE_LANES)
        mean[vector] = select_or_zero_f64(
            is_less_f64(mean[vector], splat_f64(INVERSION_LIMIT)), mean[vector]
        )
        probability[vector] = compute_exp_f64(-mean[vector])
        uniform = to_uniform_f64(load_u64(bits + vector * DOUBLE_LANES))
        # Rounding can leave the sum of the probabilities 1e-14 short of 1, so stay below that.
        remainder[vector] = uniform * splat_f64(1 - 0.5 ** 45)
        negative_steps[vector] = splat_u64(0)

    cdef int step_count = 0
    while step_count < MAX_INVERSION_STEPS:
        for _step in range(STEPS_PER_EXIT_TEST):
            step_count += 1
            is_unfinished = splat_u64(0)
            for vector in range(INVERSION_VECTORS):
                remainder[vector] -= probability[vector]
                probability[vector] *= mean[vector] * splat_f64(RECIPROCALS[step_count])
                negative_steps[vector] += to_bits_f64(remainder[vector]) >> 63  # the sign bit
                is_unfinished |= ~to_bits_f64(remainder[vector])
        if not has_any_sign_bit(is_unfinished):
            break

    for vector in range(INVERSION_VECTORS):
        store_f64(
            draws + vector * DOUBLE_LANES, splat_f64(step_count) - to_double(negative_steps[vector])
        )


# The pixels of a strip that still need a draw by rejection, packed at the start of each array.
cdef struct PendingPixels:
    # These two are padded, so that they can be rounded up to whole batches.
    double means[STRIP_SIZE + PHILOX_BATCH_SIZE]
    uint64_t positions[STRIP_SIZE + PHILOX_BATCH_SIZE]
    uint64_t proposal_bits[STRIP_SIZE]
    uint64_t threshold_bits[STRIP_SIZE]
    double proposals[STRIP_SIZE]
    # A proposal k is accepted if P(k) exceeds its threshold: a uniform number times the hat
    # function. The threshold is kept as a fraction, which saves a division.
    double threshold_numerators[STRIP_SIZE]
    double threshold_denominators[STRIP_SIZE]
    double log_margins[STRIP_SIZE]  # log(P(k) / threshold)


cdef void propose_draws(PendingPixels* pending, Py_ssize_t count) noexcept nogil:
    """Compute a proposal and its threshold for each of `count` pending pixels.

    The constants and the names a, b, u, v and us are those of Hörmann 1993. His squeeze tests are
    omitted, since some lane of a vector nearly always needs the full test.
    """
    cdef vdouble mean, a, b, u, v, us, integer_mean, deviation, shifted_b
    cdef Py_ssize_t vector, offset
    for vector in range(ceil_div(count, DOUBLE_LANES)):
        offset = vector * DOUBLE_LANES
        mean = load_f64(pending.means + offset)
        b = mul_add_f64(square_root_f64(mean), splat_f64(2.53), splat_f64(0.931))
        a = mul_add_f64(b, splat_f64(0.02483), splat_f64(-0.059))
        u = to_uniform_f64(load_u64(pending.proposal_bits + offset)) - splat_f64(0.5)
        us = splat_f64(0.5) - absolute_f64(u)

        # k = floor((2 a / us + b) u + mean + 0.43), where floor(x + 0.43) = round(x - 0.07). The
        # integer part of the mean is added last, so that a large mean loses no precision.
        integer_mean = round_f64(mean)
        deviation = mul_add_f64((a + a) / us + b, u, (mean - integer_mean) - splat_f64(0.07))
        store_f64(pending.proposals + offset, integer_mean + round_f64(deviation))

        # threshold = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / us**2 + b)
        v = to_uniform_f64(load_u64(pending.threshold_bits + offset))
        shifted_b = b - splat_f64(3.4)
        store_f64(
            pending.threshold_numerators + offset,
            v * (us * us) * mul_add_f64(shifted_b, splat_f64(1.1239), splat_f64(1.1328)),
        )
        store_f64(pending.threshold_denominators + offset, mul_add_f64(b, us * us, a) * shifted_b)


cdef inline vdouble compute_stirling_correction(vdouble n) noexcept nogil:
    """Return S(n) = 1 / (12 n) - 1 / (360 n**3) + ..., the remainder of Stirling's formula."""
    cdef vdouble inverse = splat_f64(1) / n
    cdef vdouble inverse_square = inverse * inverse
    cdef vdouble series = splat_f64(-1.0 / 1680)
    series = step_horner_f64(series, inverse_square, 1.0 / 1260)
    series = step_horner_f64(series, inverse_square, -1.0 / 360)
    series = step_horner_f64(series, inverse_square, 1.0 / 12)
    return series * inverse


cdef void compute_log_margins(PendingPixels* pending, Py_ssize_t count) noexcept nogil:
    """Compute log(P(k) / threshold) for each proposal k, or 0 if k is negative.

    With n = k + 1 and Stirling's correction S(n), that is

        k log(mean / n) + (n - mean) - [log(2 pi n threshold**2) / 2 + S(n)].

    The large terms of log P(k) have cancelled analytically, so this is accurate at any mean.
    """
    cdef vdouble mean, proposal, n, numerator, denominator, correction, log_term, margin
    cdef Py_ssize_t vector, offset
    # The first loop stores the term in square brackets.
    for vector in range(ceil_div(count, DOUBLE_LANES)):
        offset = vector * DOUBLE_LANES
        numerator = load_f64(pending.threshold_numerators + offset)
        denominator = load_f64(pending.threshold_denominators + offset)
        n = absolute_f64(load_f64(pending.proposals + offset)) + splat_f64(1)
        correction = compute_stirling_correction(n)
        log_term = compute_log_ratio_f64(
            numerator * numerator * n * splat_f64(2 * M_PI), denominator * denominator
        )
        store_f64(pending.log_margins + offset, mul_add_f64(log_term, splat_f64(0.5), correction))

    for vector in range(ceil_div(count, DOUBLE_LANES)):
        offset = vector * DOUBLE_LANES
        mean = load_f64(pending.means + offset)
        proposal = load_f64(pending.proposals + offset)
        n = absolute_f64(proposal) + splat_f64(1)
        margin = mul_add_f64(proposal, compute_log_ratio_f64(mean, n), n - mean)
        margin -= load_f64(pending.log_margins + offset)
        margin = select_or_zero_f64(is_less_f64(splat_f64(-0.5), proposal), margin)
        store_f64(pending.log_margins + offset, margin)


cdef void draw_by_rejection(
    RandomStream stream, uint64_t strip_position, PendingPixels* pending, Py_ssize_t count,
    double* draws,
) noexcept nogil:
    """Draw `count` pending pixels in rounds, each for the pixels that the last one rejected."""
    cdef uint64_t position
    cdef Py_ssize_t index, rejected_count
    while count > 0:
        for index in range(count, count + PHILOX_BATCH_SIZE):  # valid values for padding lanes
            pending.means[index] = INVERSION_LIMIT
            pending.positions[index] = 0
        stream.draw += 1
        generate_bits(
            stream, pending.positions, count, pending.proposal_bits, pending.threshold_bits
        )
        propose_draws(pending, count)
        compute_log_margins(pending, count)

        # Acceptance is unpredictable, so this loop has no branch. It writes every proposal, and
        # copies every pixel, but keeps only the copies of the rejected ones.
        rejected_count = 0
        for index in range(count):
            position = pending.positions[index]
            draws[position - strip_position] = pending.proposals[index]
            pending.means[rejected_count] = pending.means[index]
            pending.positions[rejected_count] = position
            rejected_count += 0 if pending.log_margins[index] > 0 else 1
        count = rejected_count


cdef inline Py_ssize_t collect_large_means(
    const double* means, uint64_t strip_position, PendingPixels* pending
) noexcept nogil:
    """Add the pixels whose mean is at least INVERSION_LIMIT to `pending`; return their number."""
    cdef Py_ssize_t count = 0
    cdef Py_ssize_t vector, offset, lane
    cdef int small_lanes  # one bit per lane
    for vector in range(STRIP_SIZE // DOUBLE_LANES):
        offset = vector * DOUBLE_LANES
        small_lanes = pack_mask(is_less_f64(load_f64(means + offset), splat_f64(INVERSION_LIMIT)))
        if small_lanes == 0:  # a fast path that copies the whole vector
            for lane in range(DOUBLE_LANES):
                pending.means[count + lane] = means[offset + lane]
                pending.positions[count + lane] = strip_position + offset + lane
            count += DOUBLE_LANES
        elif small_lanes != ALL_DOUBLE_LANES:
            for lane in range(DOUBLE_LANES):  # copies every lane, and keeps the large ones
                pending.means[count] = means[offset + lane]
                pending.positions[count] = strip_position + offset + lane
                count += (~small_lanes >> lane) & 1
    return count


cdef void draw_poisson(
    RandomStream stream, uint64_t strip_position, const double* means, double* draws
) noexcept nogil:
    """Fill a strip of `draws` with Poisson numbers that have these `means`.

    Inversion uses `stream`, and each round of rejection the next higher value of `stream.draw`.
    """
    cdef PendingPixels pending
    cdef Py_ssize_t large_count = collect_large_means(means, strip_position, &pending)
    cdef uint64_t[STRIP_SIZE] bits
    cdef Py_ssize_t batch, offset
    if large_count < STRIP_SIZE:
        generate_consecutive_bits(stream, strip_position, STRIP_SIZE // 2, bits)
        for batch in range(STRIP_SIZE // INVERSION_BATCH_SIZE):
            offset = batch * INVERSION_BATCH_SIZE
            draw_by_inversion(means + offset, bits + offset, draws + offset)
    draw_by_rejection(stream, strip_position, &pending, large_count, draws)
