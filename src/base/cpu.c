#include "base/cpu.h"

#include "base/slice.h"

#include <stdlib.h>

// Written once, before main runs.
static simd_level level_in_use;

__attribute__((constructor)) static void choose_level(void) {
    if (text_equal(getenv("CALVE_SIMD"), "scalar"))
        return;
#if defined(__x86_64__)
    __builtin_cpu_init();
    if (__builtin_cpu_supports("avx2") && __builtin_cpu_supports("bmi2") &&
        __builtin_cpu_supports("pclmul"))
        level_in_use = SIMD_AVX2;
#elif defined(__aarch64__)
    level_in_use = SIMD_NEON;
#endif
}

simd_level simd_level_in_use(void) {
    return level_in_use;
}

const char *simd_level_name(simd_level level) {
    static const char *const names[] = {"scalar", "avx2", "neon"};
    return names[level];
}
