/* Vector types and primitives: everything that differs between instruction sets.
 *
 * simd.pxd documents each primitive, and ../__init__.py defines vector, lane, quad and tile.
 * The types are GCC/Clang vector extensions, so C's operators apply to them lane by lane. */
#pragma once
#include <stdint.h>

/* ---- Vector width and tile sizes ----
 *
 * A tile is as large as the register file allows (32 vectors with AVX-512, otherwise 16). It has
 * TILE_VECTORS x 6 sums in a matrix product, and OUTER_TILE_ROWS x 4 in an outer product.
 * X86(name) is the x86 intrinsic of that name for this vector width. */
#if defined(__AVX512F__)
#define LANES 16
#define TILE_VECTORS 4
#define OUTER_TILE_ROWS 6
#define X86(name) _mm512_##name
typedef long long x86_int __attribute__((vector_size(64)));
#elif defined(__AVX2__)
#define LANES 8
#define X86(name) _mm256_##name
typedef long long x86_int __attribute__((vector_size(32)));
#else
#define LANES 4
#if defined(__SSE2__)
#define X86(name) _mm_##name
typedef long long x86_int __attribute__((vector_size(16)));
#endif
#endif
#ifndef TILE_VECTORS
#define TILE_VECTORS 2
#define OUTER_TILE_ROWS 3
#endif
#define DOUBLE_LANES (LANES / 2)

#if defined(X86)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#else
#error "stellarnn needs an x86-64 or a 64-bit Arm processor"
#endif

/* Tile sizes become constants only through inlining, so Cython's `inline` must force it. */
#undef CYTHON_INLINE
#define CYTHON_INLINE inline __attribute__((always_inline))
#define PRIMITIVE static CYTHON_INLINE

/* ---- Types ----
 *
 * Each type has an `_unaligned` variant, through which memory is accessed at any address. */
#define DEFINE_VECTOR(name, element, bytes)                   \
    typedef element name __attribute__((vector_size(bytes))); \
    typedef element name##_unaligned __attribute__((vector_size(bytes), aligned(1), may_alias))
#define VECTOR_BYTES (4 * LANES)
DEFINE_VECTOR(vfloat, float, VECTOR_BYTES);
DEFINE_VECTOR(vdouble, double, VECTOR_BYTES);
DEFINE_VECTOR(vint32, int32_t, VECTOR_BYTES);
DEFINE_VECTOR(vuint64, uint64_t, VECTOR_BYTES);
DEFINE_VECTOR(half_vfloat, float, VECTOR_BYTES / 2);
DEFINE_VECTOR(quad, float, 16);
DEFINE_VECTOR(quad_f64, double, 32);

/* ---- Loads and stores ---- */
#define load(address) ((vfloat)*(const vfloat_unaligned *)(address))
#define load_f64(address) ((vdouble)*(const vdouble_unaligned *)(address))
#define load_i32(address) ((vint32)*(const vint32_unaligned *)(address))
#define load_u64(address) ((vuint64)*(const vuint64_unaligned *)(address))
#define load_quad(address) ((quad)*(const quad_unaligned *)(address))
#define load_narrowed_quad(address) \
    __builtin_convertvector(*(const quad_f64_unaligned *)(address), quad)
#define load_widened(address) \
    __builtin_convertvector(*(const half_vfloat_unaligned *)(address), vdouble)
#define store(address, x) (*(vfloat_unaligned *)(address) = (x))
#define store_f64(address, x) (*(vdouble_unaligned *)(address) = (x))
#define store_u64(address, x) (*(vuint64_unaligned *)(address) = (x))
#define store_quad(address, x) (*(quad_unaligned *)(address) = (x))

/* ---- Scalars to and from vectors ----
 *
 * Subtracting a zero vector broadcasts the scalar, and compiles to no arithmetic. */
#define splat(x) ((float)(x) - (vfloat){0})
#define splat_f64(x) ((double)(x) - (vdouble){0})
#define splat_i32(x) ((int32_t)(x) - (vint32){0})
#define splat_u64(x) ((uint64_t)(x) - (vuint64){0})
#define get_lane(x, index) ((x)[index])

/* ---- Casts and comparisons ---- */
#define to_bits(x) ((vint32)(x))
#define from_bits(x) ((vfloat)(x))
#define to_bits_f64(x) ((vuint64)(x))
#define from_bits_f64(x) ((vdouble)(x))
#define to_float(x) __builtin_convertvector(x, vfloat)
#define is_less(a, b) ((vint32)((a) < (b)))
#define is_less_f64(a, b) ((vuint64)((a) < (b)))

/* ---- Arithmetic and shuffles ---- */
#if defined(X86)
#ifdef __FMA__
#define mul_add X86(fmadd_ps)
#define mul_add_f64 X86(fmadd_pd)
#else
#define mul_add(a, b, c) ((a) * (b) + (c))
#define mul_add_f64 mul_add
#endif
/* These instructions return their second operand if either is NaN, hence the swap. */
#define maximum(a, b) X86(max_ps)(b, a)
#define minimum(a, b) X86(min_ps)(b, a)
#define square_root X86(sqrt_ps)
#define square_root_f64 X86(sqrt_pd)
#define zip_low X86(unpacklo_ps)
#define zip_high X86(unpackhi_ps)
#define multiply_low_halves(a, b) ((vuint64)X86(mul_epu32)((x86_int)(a), (x86_int)(b)))
#define pause_cpu() _mm_pause()
#else /* Arm NEON */
#define mul_add(a, b, c) vfmaq_f32(c, a, b)
#define mul_add_f64(a, b, c) vfmaq_f64(c, a, b)
#define maximum(a, b) vmaxq_f32(a, b)
#define minimum(a, b) vminq_f32(a, b)
#define square_root vsqrtq_f32
#define square_root_f64 vsqrtq_f64
#define zip_low vzip1q_f32
#define zip_high vzip2q_f32
#define multiply_low_halves(a, b) \
    ((vuint64)vmull_u32(vmovn_u64((uint64x2_t)(a)), vmovn_u64((uint64x2_t)(b))))
#define pause_cpu() __asm__ volatile("yield")
#endif

/* ---- Quads and masks. A vector consists of LANES / 4 quads. ---- */
#if LANES == 16
PRIMITIVE vfloat join_quads(quad a, quad b, quad c, quad d) {
    vfloat low_half = _mm512_insertf32x4(_mm512_castps128_ps512(a), b, 1);
    return _mm512_insertf32x4(_mm512_insertf32x4(low_half, c, 2), d, 3);
}
PRIMITIVE quad sum_quads(vfloat x) {
    __m256 half_sums = _mm512_castps512_ps256(x) + _mm512_extractf32x8_ps(x, 1);
    return _mm256_castps256_ps128(half_sums) + _mm256_extractf128_ps(half_sums, 1);
}
#define get_quad(x, index) _mm512_extractf32x4_ps(x, index)
#define pack_mask(mask) _mm512_movepi64_mask((x86_int)(mask))
#elif LANES == 8
#define join_quads(a, b, c, d) _mm256_set_m128(b, a)
#define sum_quads(x) (get_quad(x, 0) + get_quad(x, 1))
/* The modulo lets branches for wider vectors compile; they never run. */
#define get_quad(x, index) _mm256_extractf128_ps(x, (index) % 2)
#define pack_mask(mask) _mm256_movemask_pd((vdouble)(mask))
#else
#define join_quads(a, b, c, d) (a)
#define sum_quads(x) (x)
#define get_quad(x, index) (x)
PRIMITIVE int pack_mask(vuint64 mask) { return (mask[0] & 1) | (mask[1] & 2); }
#endif

/* ---- bfloat16 ---- */
#if defined(__AVX512BF16__)
#define has_bfloat16() (__builtin_cpu_supports("avx512bf16") != 0)
#define mul_add_pairs(a, b, c) _mm512_dpbf16_ps(c, (__m512bh)(a), (__m512bh)(b))
#define pair_adjacent_lanes(a, b) ((vfloat)_mm512_cvtne2ps_pbh(b, a))
PRIMITIVE vfloat pair_matching_lanes(vfloat a, vfloat b) {
    /* Lane i takes the 16-bit words i (from a) and 16 + i (from b) of the rounded values. */
    const vint32 lanes = {0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15};
    const vint32 word_indices = lanes | (lanes + 16) << 16;
    return (vfloat)_mm512_permutexvar_epi16((x86_int)word_indices,
                                            (x86_int)pair_adjacent_lanes(a, b));
}
#else /* Placeholders that compile, and never run because has_bfloat16() is 0. */
#define has_bfloat16() 0
#define mul_add_pairs(a, b, c) (c)
#define pair_adjacent_lanes(a, b) (a)
#define pair_matching_lanes(a, b) (a)
#endif

/* ---- Compiler hints and atomics ---- */
#define make_opaque(pointer) __asm__("" : "+r"(pointer))
#define prefetch(address) __builtin_prefetch(address)
#define atomic_read(address) __atomic_load_n(address, __ATOMIC_ACQUIRE)
#define atomic_add(address, x) __atomic_add_fetch(address, x, __ATOMIC_ACQ_REL)
