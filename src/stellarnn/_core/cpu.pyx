"""Detect which builds of the kernels this processor can run."""

cdef extern from *:
    """
    #if defined(__x86_64__)
    #define cpu_has(feature) __builtin_cpu_supports(feature)
    #else
    #define cpu_has(feature) 0
    #endif
    #define HAS_AVX2 (cpu_has("avx2") && cpu_has("fma"))
    #define HAS_AVX512 (cpu_has("avx512dq") && cpu_has("avx512vl") && cpu_has("avx512bw"))
    """
    bint HAS_AVX2
    bint HAS_AVX512


def list_instruction_sets():
    """Return the instruction sets that this processor supports, fastest first."""
    is_supported = {"avx512": HAS_AVX512, "avx2": HAS_AVX2, "baseline": True}
    return [name for name in is_supported if is_supported[name]]
