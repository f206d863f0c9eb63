# The SIMD primitives, which simd.h implements for each instruction set.
#
# A name without a suffix operates on float32 lanes. The suffixes _f64, _i32 and _u64 select
# double, int32 and uint64 lanes. ../__init__.py defines vector, lane, quad and tile.

from libc.stdint cimport int32_t, uint64_t

cdef extern from "simd.h" nogil:
    enum:
        LANES  # floats in a vector
        DOUBLE_LANES  # doubles in a vector
        TILE_VECTORS  # vectors per output in a tile of a matrix product
        OUTER_TILE_ROWS  # rows in a tile of an outer product

    # These are declared as scalars so that Cython passes the operators + - * / & | ^ ~ << >> on
    # to the C compiler, which applies them lane by lane.
    ctypedef float vfloat
    ctypedef double vdouble
    ctypedef int32_t vint32
    ctypedef uint64_t vuint64
    ctypedef float quad

    # Loads and stores of consecutive values. The address need not be aligned.
    vfloat load(const float* address)
    vdouble load_f64(const double* address)
    vint32 load_i32(const void* address)
    vuint64 load_u64(const uint64_t* address)
    quad load_quad(const float* address)
    quad load_narrowed_quad(const double* address)  # four doubles, rounded to float
    vdouble load_widened(const float* address)  # DOUBLE_LANES floats, converted to double
    void store(float* address, vfloat x)
    void store_f64(double* address, vdouble x)
    void store_u64(uint64_t* address, vuint64 x)
    void store_quad(float* address, quad x)

    # `splat` copies a scalar into every lane, and `get_lane` reads one lane.
    vfloat splat(float x)
    vdouble splat_f64(double x)
    vint32 splat_i32(int32_t x)
    vuint64 splat_u64(uint64_t x)
    float get_lane(vfloat x, int index)
    double get_lane_f64 "get_lane"(vdouble x, int index)
    float get_quad_lane "get_lane"(quad x, int index)

    # `to_bits` and `from_bits` reinterpret the IEEE 754 bit pattern; `to_float` converts a value.
    vint32 to_bits(vfloat x)
    vfloat from_bits(vint32 bits)
    vuint64 to_bits_f64(vdouble x)
    vdouble from_bits_f64(vuint64 bits)
    vfloat to_float(vint32 x)

    # Lanes cannot branch, so a comparison returns a mask: all bits set in the lanes where a < b,
    # and none elsewhere. `pack_mask` returns an integer whose bit i is set if lane i is.
    vint32 is_less(vfloat a, vfloat b)
    vuint64 is_less_f64(vdouble a, vdouble b)
    int pack_mask(vuint64 mask)

    # a * b + c, with a single rounding where the instruction set has a fused multiply-add.
    vfloat mul_add(vfloat a, vfloat b, vfloat c)
    vdouble mul_add_f64(vdouble a, vdouble b, vdouble c)
    # The order of the arguments matters: only a NaN in `a` is certain to propagate.
    vfloat maximum(vfloat a, vfloat b)
    vfloat minimum(vfloat a, vfloat b)
    vfloat square_root(vfloat x)
    vdouble square_root_f64(vdouble x)
    # The 64-bit product of the low 32 bits of each lane.
    vuint64 multiply_low_halves(vuint64 a, vuint64 b)

    # Within each quad, `zip_low` returns (a0, b0, a1, b1) and `zip_high` (a2, b2, a3, b3).
    vfloat zip_low(vfloat a, vfloat b)
    vfloat zip_high(vfloat a, vfloat b)
    # Concatenates the first LANES / 4 arguments; the others are not evaluated.
    vfloat join_quads(quad a, quad b, quad c, quad d)
    quad get_quad(vfloat x, int index)
    quad sum_quads(vfloat x)

    # A lane can hold a pair of bfloat16 numbers. The other three need `has_bfloat16()`.
    bint has_bfloat16()
    # Adds both products of the pairs in `a` and `b` to the float in `c`.
    vfloat mul_add_pairs(vfloat a, vfloat b, vfloat c)
    # Rounds to the pairs (a0, a1), (a2, a3), ..., (b0, b1), (b2, b3), ...
    vfloat pair_adjacent_lanes(vfloat a, vfloat b)
    # Rounds to the pairs (a0, b0), (a1, b1), ...
    vfloat pair_matching_lanes(vfloat a, vfloat b)

    # Starts loading a cache line. It never faults, whatever the address.
    void prefetch(const void* address)
    # Hides a pointer's value from the optimiser, which would otherwise give each address derived
    # from it a register, and run out of registers.
    void make_opaque(const void* pointer)
    # Tells the processor that this thread is in a spin loop.
    void pause_cpu()
    int atomic_read(const int* address)
    int atomic_add(int* address, int increment)
