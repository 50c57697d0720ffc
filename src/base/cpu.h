/* cpu.h: which vector instructions to use. Every path must give the scalar path's output.
 *
 * x86-64 code is built for the baseline; a function marked TARGET_AVX2 may use more, and is called
 * only when simd_level_in_use says so. Setting CALVE_SIMD=scalar turns the vector paths off.
 */
#pragma once

typedef enum { SIMD_SCALAR, SIMD_AVX2, SIMD_NEON } simd_level;

#define TARGET_AVX2 __attribute__((target("avx2,bmi,bmi2,lzcnt,popcnt,pclmul")))

simd_level simd_level_in_use(void); // Cheap, and the same for the life of the process.
const char *simd_level_name(simd_level level);
