/* UTF-8 is checked as in Keiser and Lemire, "Validating UTF-8 In Less Than One Instruction Per
 * Byte": nearly every error shows in the first three nibbles of two neighbouring bytes. Each nibble
 * looks up the errors that it could be part of, and an error that all three name is real.
 */
#include "format/json/text.h"

#include "base/bytes.h"
#include "base/cpu.h"
#include "base/utf8.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

#if defined(__x86_64__) || defined(__aarch64__)

enum {
    CUT_SHORT = 1 << 0,  // 11______ then no continuation
    STRAY = 1 << 1,      // 0_______ 10______
    OVERLONG_3 = 1 << 2, // 11100000 100_____
    TOO_LARGE = 1 << 3,  // 11110100 and above, then 1001____ or 101_____
    SURROGATE = 1 << 4,  // 11101101 101_____
    OVERLONG_2 = 1 << 5, // 1100000_ 10______
    BAD_FOUR = 1 << 6,   // 11110000, or 11110101 and above, then 1000____
    CONTINUED = 1 << 7,  // 10______ 10______: right only in a character's third and fourth byte.

    ANY_LOW = CUT_SHORT | STRAY | CONTINUED,
    PAST_F4 = ANY_LOW | TOO_LARGE | BAD_FOUR,
    ANY_CONTINUATION = STRAY | OVERLONG_2 | CONTINUED,
};

// clang-format off
static const uint8_t by_first_high[16] = {
    STRAY, STRAY, STRAY, STRAY, STRAY, STRAY, STRAY, STRAY,
    CONTINUED, CONTINUED, CONTINUED, CONTINUED,
    CUT_SHORT | OVERLONG_2, CUT_SHORT,
    CUT_SHORT | OVERLONG_3 | SURROGATE, CUT_SHORT | TOO_LARGE | BAD_FOUR,
};
static const uint8_t by_first_low[16] = {
    ANY_LOW | OVERLONG_2 | OVERLONG_3 | BAD_FOUR, ANY_LOW | OVERLONG_2, ANY_LOW, ANY_LOW,
    ANY_LOW | TOO_LARGE, PAST_F4, PAST_F4, PAST_F4,
    PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4, PAST_F4 | SURROGATE, PAST_F4, PAST_F4,
};
static const uint8_t by_second_high[16] = {
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT,
    ANY_CONTINUATION | OVERLONG_3 | BAD_FOUR, ANY_CONTINUATION | OVERLONG_3 | TOO_LARGE,
    ANY_CONTINUATION | SURROGATE | TOO_LARGE, ANY_CONTINUATION | SURROGATE | TOO_LARGE,
    CUT_SHORT, CUT_SHORT, CUT_SHORT, CUT_SHORT,
};
// clang-format on

// Loading from 32 - n gives a mask of the first n bytes.
static const uint64_t first_bytes[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};

static const void *mask_of_first(size_t count) {
    return (const uint8_t *)first_bytes + 32 - count;
}

#endif

static size_t count_newlines_scalar(slice text) {
    size_t count = 0;
    for (size_t i = 0; i < text.len; i++)
        count += text.ptr[i] == '\n';
    return count;
}

#if defined(__x86_64__)

TARGET_AVX2 static inline __m256i load(const void *from) {
    return _mm256_loadu_si256(from);
}

TARGET_AVX2 static inline __m256i look_up(const uint8_t table[16], __m256i nibbles) {
    __m256i both_lanes = _mm256_broadcastsi128_si256(_mm_loadu_si128((const void *)table));
    return _mm256_shuffle_epi8(both_lanes, nibbles & _mm256_set1_epi8(0x0f));
}

TARGET_AVX2 static inline __m256i find_errors(__m256i earlier, __m256i bytes) {
    __m256i straddle = _mm256_permute2x128_si256(earlier, bytes, 0x21);
    __m256i first = _mm256_alignr_epi8(bytes, straddle, 15);
    __m256i errors = look_up(by_first_high, _mm256_srli_epi16(first, 4)) &
                     look_up(by_first_low, first) &
                     look_up(by_second_high, _mm256_srli_epi16(bytes, 4));
    __m256i third = _mm256_subs_epu8(_mm256_alignr_epi8(bytes, straddle, 14),
                                     _mm256_set1_epi8(0xe0 - CONTINUED));
    __m256i fourth = _mm256_subs_epu8(_mm256_alignr_epi8(bytes, straddle, 13),
                                      _mm256_set1_epi8(0xf0 - CONTINUED));
    return errors ^ ((third | fourth) & _mm256_set1_epi8((char)CONTINUED));
}

TARGET_AVX2 static bool is_utf8_vector(slice text) {
    __m256i errors = _mm256_setzero_si256();
    __m256i earlier = errors;
    size_t done = 0;
    // Skipping ASCII only up to the first other byte spares mixed text a branch that it would
    // often mispredict.
    for (; done + 64 <= text.len; done += 64) {
        if (_mm256_movemask_epi8(load(text.ptr + done) | load(text.ptr + done + 32)))
            break;
    }
    for (; done + 32 <= text.len; done += 32) {
        __m256i bytes = load(text.ptr + done);
        errors |= find_errors(earlier, bytes);
        earlier = bytes;
    }
    errors |= find_errors(earlier, load(text.ptr + done) & load(mask_of_first(text.len - done)));
    return _mm256_testz_si256(errors, errors);
}

TARGET_AVX2 static inline uint64_t find_newlines(const uint8_t *at) {
    return (uint32_t)_mm256_movemask_epi8(_mm256_cmpeq_epi8(load(at), _mm256_set1_epi8('\n')));
}

TARGET_AVX2 static size_t count_newlines_vector(slice text) {
    size_t count = 0;
    for (; text.len >= 64; text = slice_drop(text, 64))
        count += __builtin_popcountll(find_newlines(text.ptr) | find_newlines(text.ptr + 32) << 32);
    return count + count_newlines_scalar(text);
}

#elif defined(__aarch64__)

static inline uint8x16_t find_errors(uint8x16_t earlier, uint8x16_t bytes) {
    uint8x16_t first = vextq_u8(earlier, bytes, 15);
    uint8x16_t errors = vqtbl1q_u8(vld1q_u8(by_first_high), vshrq_n_u8(first, 4)) &
                        vqtbl1q_u8(vld1q_u8(by_first_low), first & vdupq_n_u8(0x0f)) &
                        vqtbl1q_u8(vld1q_u8(by_second_high), vshrq_n_u8(bytes, 4));
    uint8x16_t third = vqsubq_u8(vextq_u8(earlier, bytes, 14), vdupq_n_u8(0xe0 - CONTINUED));
    uint8x16_t fourth = vqsubq_u8(vextq_u8(earlier, bytes, 13), vdupq_n_u8(0xf0 - CONTINUED));
    return errors ^ ((third | fourth) & vdupq_n_u8(CONTINUED));
}

static bool is_utf8_vector(slice text) {
    uint8x16_t errors = vdupq_n_u8(0);
    uint8x16_t earlier = errors;
    size_t done = 0;
    for (; done + 32 <= text.len; done += 32) {
        if (vmaxvq_u8(vld1q_u8(text.ptr + done) | vld1q_u8(text.ptr + done + 16)) >= 0x80)
            break;
    }
    for (; done + 16 <= text.len; done += 16) {
        uint8x16_t bytes = vld1q_u8(text.ptr + done);
        errors |= find_errors(earlier, bytes);
        earlier = bytes;
    }
    uint8x16_t last = vld1q_u8(text.ptr + done) & vld1q_u8(mask_of_first(text.len - done));
    return vmaxvq_u8(errors | find_errors(earlier, last)) == 0;
}

static size_t count_newlines_vector(slice text) {
    size_t count = 0;
    for (; text.len >= 16; text = slice_drop(text, 16))
        count += vaddvq_u8(vshrq_n_u8(vceqq_u8(vld1q_u8(text.ptr), vdupq_n_u8('\n')), 7));
    return count + count_newlines_scalar(text);
}

#else

#define is_utf8_vector utf8_is_valid
#define count_newlines_vector count_newlines_scalar

#endif

bool text_is_utf8(slice text) {
    return simd_level_in_use() == SIMD_SCALAR ? utf8_is_valid(text) : is_utf8_vector(text);
}

size_t text_count_newlines(slice text) {
    if (simd_level_in_use() == SIMD_SCALAR)
        return count_newlines_scalar(text);
    return count_newlines_vector(text);
}
