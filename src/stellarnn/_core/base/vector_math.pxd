# Elementary functions on vectors, accurate to a few units in the last place.
#
# The exponentials and logarithms use the IEEE 754 layout. The exponent field starts at bit 23 of
# a float and at bit 52 of a double, so adding n to that field multiplies the value by 2**n.

from libc.math cimport M_LN2, M_LOG2E

from .simd cimport (
    DOUBLE_LANES, from_bits, from_bits_f64, get_lane_f64, get_quad_lane, maximum, minimum, mul_add,
    mul_add_f64, quad, splat, splat_f64, splat_i32, splat_u64, square_root, sum_quads, to_bits,
    to_bits_f64, to_float, vdouble, vfloat, vint32, vuint64,
)

cdef enum:
    FLOAT_MANTISSA_BITS = 23
    DOUBLE_MANTISSA_BITS = 52


cdef inline vfloat step_horner(vfloat polynomial, vfloat x, float coefficient) noexcept nogil:
    """Return polynomial * x + coefficient: one step of Horner's rule."""
    return mul_add(polynomial, x, splat(coefficient))


cdef inline vdouble step_horner_f64(
    vdouble polynomial, vdouble x, double coefficient
) noexcept nogil:
    """Return polynomial * x + coefficient: one step of Horner's rule."""
    return mul_add_f64(polynomial, x, splat_f64(coefficient))


cdef inline vfloat clamp(vfloat x, float limit) noexcept nogil:
    """Return `x` limited to [-limit, limit]."""
    return minimum(maximum(x, splat(-limit)), splat(limit))


cdef inline vint32 make_sign_mask() noexcept nogil:
    """Return a vector in which only the sign bit of each float lane is set."""
    return ~splat_i32(0x7FFFFFFF)


cdef inline vfloat absolute(vfloat x) noexcept nogil:
    return from_bits(to_bits(x) & ~make_sign_mask())


cdef inline vdouble absolute_f64(vdouble x) noexcept nogil:
    return from_bits_f64(to_bits_f64(x) & splat_u64(0x7FFFFFFFFFFFFFFFULL))


cdef inline vfloat select_or_zero(vint32 mask, vfloat x) noexcept nogil:
    """Return `x` in the lanes where `mask` is set, and 0 in the others."""
    return from_bits(mask & to_bits(x))


cdef inline vdouble select_or_zero_f64(vuint64 mask, vdouble x) noexcept nogil:
    """Return `x` in the lanes where `mask` is set, and 0 in the others."""
    return from_bits_f64(mask & to_bits_f64(x))


cdef inline float sum_lanes(vfloat x) noexcept nogil:
    cdef quad sums = sum_quads(x)
    cdef float even_sum = get_quad_lane(sums, 0) + get_quad_lane(sums, 2)
    cdef float odd_sum = get_quad_lane(sums, 1) + get_quad_lane(sums, 3)
    return even_sum + odd_sum


cdef inline double sum_lanes_f64(vdouble x) noexcept nogil:
    cdef double total = 0
    cdef int lane
    for lane in range(DOUBLE_LANES):
        total += get_lane_f64(x, lane)
    return total


cdef inline vfloat propagate_nan(vfloat x, vfloat result) noexcept nogil:
    """Return `result`, or NaN where `x` is not finite, which clamping and bit operations hide."""
    return mul_add(x, splat(0), result)


cdef inline vfloat compute_tanh(vfloat argument) noexcept nogil:
    """Return tanh(argument), from a minimax rational function on [-7.9, 7.9].

    An infinite argument gives NaN, so that an overflow in a network remains visible.
    """
    # The second term acts like propagate_nan, but leaves the multiplier units free.
    cdef vfloat x = clamp(argument, 7.9) + (argument - argument)
    cdef vfloat square = x * x

    cdef vfloat numerator = splat(1.796166635e-02)
    numerator = step_horner(numerator, square, 2.558865909e+01)
    numerator = step_horner(numerator, square, 4.153245959e+03)
    numerator = step_horner(numerator, square, 1.559983076e+05)
    numerator = step_horner(numerator, square, 1.159592245e+06)

    cdef vfloat denominator = square + splat(3.975064274e+02)
    denominator = step_horner(denominator, square, 3.038402934e+04)
    denominator = step_horner(denominator, square, 5.425290144e+05)
    denominator = step_horner(denominator, square, 1.159592245e+06)
    return x * numerator / denominator


cdef inline vfloat compute_exp2(vfloat x) noexcept nogil:
    """Return 2**x for |x| <= 126, as a polynomial in x - round(x), times 2**round(x)."""
    # A float of this size has no fractional bits, so the sum holds round(x) in its low bits.
    cdef vfloat rounding_offset = splat(1.5 * 2.0 ** 23)
    cdef vfloat shifted = x + rounding_offset
    cdef vfloat fraction = x - (shifted - rounding_offset)

    cdef vfloat power = splat(1.326472721e-03)
    power = step_horner(power, fraction, 9.671512813e-03)
    power = step_horner(power, fraction, 5.550733745e-02)
    power = step_horner(power, fraction, 2.402224208e-01)
    power = step_horner(power, fraction, 6.931469776e-01)
    power = step_horner(power, fraction, 1)
    return from_bits(to_bits(power) + (to_bits(shifted) << FLOAT_MANTISSA_BITS))


cdef inline vfloat compute_exp(vfloat x) noexcept nogil:
    """Return e**x, which saturates at 2**-120 and 2**120."""
    return propagate_nan(x, compute_exp2(clamp(x * splat(M_LOG2E), 120)))


cdef inline vfloat compute_log(vfloat x) noexcept nogil:
    """Return log(x) for positive, normal `x`.

    With x = mantissa * 2**exponent and the mantissa between sqrt(1/2) and sqrt(2),
    log(x) = exponent * log(2) + 2 * artanh((mantissa - 1) / (mantissa + 1)).
    """
    cdef vfloat sqrt_half = splat(0.70710678)
    cdef vint32 exponent = (to_bits(x) - to_bits(sqrt_half)) >> FLOAT_MANTISSA_BITS
    cdef vfloat mantissa = from_bits(to_bits(x) - (exponent << FLOAT_MANTISSA_BITS))
    cdef vfloat ratio = (mantissa - splat(1)) / (mantissa + splat(1))

    # The Taylor series of 2 * artanh(ratio) / ratio.
    cdef vfloat series = splat(2.0 / 9)
    cdef int term
    for term in range(3, -1, -1):
        series = step_horner(series, ratio * ratio, 2.0 / (2 * term + 1))
    return propagate_nan(x, mul_add(to_float(exponent), splat(M_LN2), ratio * series))


cdef inline vfloat compute_asinh(vfloat x) noexcept nogil:
    """Return asinh(x), which saturates at |x| = 1e18 so that x**2 cannot overflow."""
    cdef vfloat magnitude = minimum(absolute(x), splat(1e18))
    cdef vfloat hypotenuse = square_root(mul_add(magnitude, magnitude, splat(1)))
    cdef vfloat unsigned_result = compute_log(magnitude + hypotenuse)
    return from_bits(to_bits(unsigned_result) | (to_bits(x) & make_sign_mask()))


cdef inline vdouble round_f64(vdouble x) noexcept nogil:
    """Return the nearest integer to `x`, for |x| < 2**51."""
    cdef vdouble rounding_offset = splat_f64(1.5 * 2.0 ** 52)  # too large for fractional bits
    return (x + rounding_offset) - rounding_offset


cdef inline vdouble to_double(vuint64 integer) noexcept nogil:
    """Convert an integer below 2**52 to double."""
    # With the integer as its mantissa, 2**52 becomes 2**52 + integer.
    cdef vdouble offset = splat_f64(2.0 ** 52)
    return from_bits_f64(integer | to_bits_f64(offset)) - offset


cdef inline vdouble compute_exp_f64(vdouble x) noexcept nogil:
    """Return e**x for |x| < 700, as 2**n times the Taylor series of e**(x - n * log(2))."""
    cdef vdouble rounding_offset = splat_f64(1.5 * 2.0 ** 52)  # leaves n in the low bits
    cdef vdouble shifted = mul_add_f64(x, splat_f64(M_LOG2E), rounding_offset)
    cdef vdouble remainder = mul_add_f64(shifted - rounding_offset, splat_f64(-M_LN2), x)

    cdef double coefficient = 1.0 / 479001600  # 1 / 12!
    cdef vdouble series = splat_f64(coefficient)
    cdef int degree
    for degree in range(12, 0, -1):
        coefficient *= degree
        series = step_horner_f64(series, remainder, coefficient)
    return from_bits_f64(to_bits_f64(series) + (to_bits_f64(shifted) << DOUBLE_MANTISSA_BITS))


cdef inline vdouble compute_log_ratio_f64(vdouble numerator, vdouble denominator) noexcept nogil:
    """Return log(numerator / denominator) for positive arguments.

    The method is that of `compute_log`. The quotient is never formed, so the result keeps its
    full relative precision when the arguments are nearly equal.
    """
    # The difference of the bit patterns approximates 2**52 * log2(numerator / denominator). The
    # constant is 2**52 * 2048.5: a bias of 2048 that keeps it positive, and a half that rounds.
    cdef vuint64 difference = to_bits_f64(numerator) - to_bits_f64(denominator)
    cdef vuint64 biased_exponent = (
        (difference + splat_u64(0x8008000000000000ULL)) >> DOUBLE_MANTISSA_BITS
    )
    cdef vdouble exponent = to_double(biased_exponent) - splat_f64(2048)

    # denominator * 2**exponent, which is close to the numerator.
    cdef vuint64 exponent_field = (biased_exponent ^ splat_u64(2048)) << DOUBLE_MANTISSA_BITS
    cdef vdouble scaled = from_bits_f64(to_bits_f64(denominator) + exponent_field)
    cdef vdouble ratio = (numerator - scaled) / (numerator + scaled)

    cdef vdouble series = splat_f64(2.0 / 19)
    cdef int term
    for term in range(8, -1, -1):
        series = step_horner_f64(series, ratio * ratio, 2.0 / (2 * term + 1))
    return mul_add_f64(exponent, splat_f64(M_LN2), ratio * series)
