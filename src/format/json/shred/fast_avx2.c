#include "base/cpu.h"
#include "format/json/shred/node.h"

#if defined(__x86_64__)
#include <immintrin.h>

#define FAST_READ fast_read_avx2
#define VECTOR_TARGET TARGET_AVX2

enum { BLOCK_BYTES = 32 };

TARGET_AVX2 static inline __m256i block_load(const void *at) {
    return _mm256_loadu_si256(at);
}

TARGET_AVX2 static inline size_t count_plain(__m256i bytes) {
    // Flipping bit 1 keeps the controls below 0x20 and puts the quote right after them.
    __m256i flipped = bytes ^ _mm256_set1_epi8(0x02);
    __m256i stops = _mm256_cmpeq_epi8(_mm256_min_epu8(flipped, _mm256_set1_epi8(0x20)), flipped) |
                    _mm256_cmpeq_epi8(bytes, _mm256_set1_epi8('\\'));
    return _tzcnt_u32((uint32_t)_mm256_movemask_epi8(stops));
}

TARGET_AVX2 static inline size_t block_plain_length(const uint8_t *at) {
    return count_plain(block_load(at));
}

TARGET_AVX2 static inline size_t block_copy_plain(const uint8_t *at, void *into) {
    __m256i bytes = block_load(at);
    _mm256_storeu_si256(into, bytes);
    return count_plain(bytes);
}

TARGET_AVX2 static inline bool guess_matches(const key_guess *guess, const uint8_t *at) {
    __m256i same = _mm256_cmpeq_epi8(block_load(guess->text), block_load(at));
    return _tzcnt_u32(~(uint32_t)_mm256_movemask_epi8(same)) >= guess->length;
}

#include "format/json/shred/fast.inc"
#endif
