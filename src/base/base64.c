#include "base/base64.h"

#include "base/cpu.h"

#if defined(__x86_64__)
#include <immintrin.h>
#elif defined(__aarch64__)
#include <arm_neon.h>
#endif

static const char alphabet[] = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789+/";

// Each character's value plus one, so that 0 marks those outside the alphabet.
// clang-format off
static const uint8_t values_plus_one[256] = {
    ['+'] = 63, ['/'] = 64, ['0'] = 53, 54, 55, 56, 57, 58, 59, 60, 61, 62,
    ['A'] = 1,  2,  3,  4,  5,  6,  7,  8,  9,  10, 11, 12, 13,
            14, 15, 16, 17, 18, 19, 20, 21, 22, 23, 24, 25, 26,
    ['a'] = 27, 28, 29, 30, 31, 32, 33, 34, 35, 36, 37, 38, 39,
            40, 41, 42, 43, 44, 45, 46, 47, 48, 49, 50, 51, 52,
};
// clang-format on

static void encode_group(uint8_t *out, const uint8_t *in) {
    uint32_t bits = ((uint32_t)in[0] << 16) | ((uint32_t)in[1] << 8) | in[2];
    out[0] = (uint8_t)alphabet[bits >> 18];
    out[1] = (uint8_t)alphabet[(bits >> 12) & 63];
    out[2] = (uint8_t)alphabet[(bits >> 6) & 63];
    out[3] = (uint8_t)alphabet[bits & 63];
}

void base64_encode(buffer *out, slice bytes) {
    uint8_t *into = buffer_extend(out, (bytes.len + 2) / 3 * 4);
    size_t done = 0;
    for (; bytes.len - done >= 3; done += 3, into += 4)
        encode_group(into, bytes.ptr + done);

    size_t left = bytes.len - done;
    if (left) {
        uint8_t last[3] = {0};
        memcpy(last, bytes.ptr + done, left);
        encode_group(into, last);
        memset(into + left + 1, '=', 3 - left);
    }
}

// The vector decoders take whole blocks, stop before the first bad one, and return the characters
// that they took. They may write a few bytes past their output, into the buffer's padding.
#if defined(__x86_64__)

// A table of 16 bytes, in both halves of a register.
#define NIBBLE_TABLE(...) _mm256_setr_epi8(__VA_ARGS__, __VA_ARGS__)

// A high nibble has one of five bits, and a low nibble the bits of the high ones that it cannot
// follow: 1 is for 0x2_, 2 for 0x3_, 4 for 0x4_ and 0x6_, 8 for 0x5_ and 0x7_, 16 for the rest.
TARGET_AVX2 static inline bool are_in_alphabet(__m256i high, __m256i low) {
    __m256i rows = NIBBLE_TABLE(16, 16, 1, 2, 4, 8, 4, 8, 16, 16, 16, 16, 16, 16, 16, 16);
    __m256i barred = NIBBLE_TABLE(21, 17, 17, 17, 17, 17, 17, 17, 17, 17, 19, 26, 27, 27, 27, 26);
    return _mm256_testz_si256(_mm256_shuffle_epi8(rows, high), _mm256_shuffle_epi8(barred, low));
}

// What to add to a character follows from its high nibble. The slash shares its with the plus
// sign, so it takes the entry before.
TARGET_AVX2 static inline __m256i to_values(__m256i characters, __m256i high) {
    __m256i offsets = NIBBLE_TABLE(0, 63 - '/', 62 - '+', 52 - '0', -'A', -'A', 26 - 'a', 26 - 'a',
                                   0, 0, 0, 0, 0, 0, 0, 0);
    __m256i entry = _mm256_add_epi8(high, _mm256_cmpeq_epi8(characters, _mm256_set1_epi8('/')));
    return _mm256_add_epi8(characters, _mm256_shuffle_epi8(offsets, entry));
}

// Joins 32 values of six bits into the first 24 bytes.
TARGET_AVX2 static inline __m256i pack_sextets(__m256i values) {
    __m256i pairs = _mm256_maddubs_epi16(values, _mm256_set1_epi16(0x0140));
    __m256i groups = _mm256_madd_epi16(pairs, _mm256_set1_epi32(0x00011000));
    __m128i high_first = _mm_setr_epi8(2, 1, 0, 6, 5, 4, 10, 9, 8, 14, 13, 12, -1, -1, -1, -1);
    __m256i halves = _mm256_shuffle_epi8(groups, _mm256_broadcastsi128_si256(high_first));
    return _mm256_permutevar8x32_epi32(halves, _mm256_setr_epi32(0, 1, 2, 4, 5, 6, 7, 7));
}

TARGET_AVX2 static inline bool decode_block(uint8_t *out, const uint8_t *in) {
    __m256i characters = _mm256_loadu_si256((const void *)in);
    __m256i high = _mm256_srli_epi32(characters, 4) & _mm256_set1_epi8(0x0f);
    __m256i low = characters & _mm256_set1_epi8(0x0f);
    _mm256_storeu_si256((void *)out, pack_sextets(to_values(characters, high)));
    return are_in_alphabet(high, low);
}

TARGET_AVX2 static size_t decode_blocks(uint8_t *out, slice text) {
    size_t end = text.len / 4 * 4;
    if (end < 32)
        return 0;
    for (size_t done = 0; end - done > 32; done += 32) {
        if (!decode_block(out + (done / 4 * 3), text.ptr + done))
            return done;
    }
    // The last block overlaps the one before, which leaves less than a group to the scalar code.
    size_t last = end - 32;
    return decode_block(out + (last / 4 * 3), text.ptr + last) ? end : last;
}

#elif defined(__aarch64__)

static size_t decode_blocks(uint8_t *out, slice text) {
    uint8x16x4_t low_table = vld1q_u8_x4(values_plus_one);
    uint8x16x4_t high_table = vld1q_u8_x4(values_plus_one + 64);
    size_t done = 0;
    for (; text.len - done >= 64; done += 64, out += 48) {
        uint8x16x4_t v = vld4q_u8(text.ptr + done);
        for (int i = 0; i < 4; i++) {
            uint8x16_t low = vqtbl4q_u8(low_table, v.val[i]);
            v.val[i] = vqtbx4q_u8(low, high_table, v.val[i] - 64) - 1;
        }
        if (vmaxvq_u8(v.val[0] | v.val[1] | v.val[2] | v.val[3]) > 63)
            break;
        uint8x16x3_t bytes = {{
            (v.val[0] << 2) | (v.val[1] >> 4),
            (v.val[1] << 4) | (v.val[2] >> 2),
            (v.val[2] << 6) | v.val[3],
        }};
        vst3q_u8(out, bytes);
    }
    return done;
}

#else

static size_t decode_blocks(uint8_t *out, slice text) {
    (void)out;
    (void)text;
    return 0;
}

#endif

static bool decode_group(uint8_t *out, const uint8_t *in) {
    uint32_t a = values_plus_one[in[0]] - 1U;
    uint32_t b = values_plus_one[in[1]] - 1U;
    uint32_t c = values_plus_one[in[2]] - 1U;
    uint32_t d = values_plus_one[in[3]] - 1U;
    out[0] = (uint8_t)((a << 2) | (b >> 4));
    out[1] = (uint8_t)((b << 4) | (c >> 2));
    out[2] = (uint8_t)((c << 6) | d);
    return (a | b | c | d) < 64;
}

static slice without_padding(slice text) {
    if (text.len && text.len % 4 == 0 && text.ptr[text.len - 1] == '=')
        text.len -= text.ptr[text.len - 2] == '=' ? 2 : 1;
    return text;
}

bool base64_decode(buffer *out, slice text) {
    text = without_padding(text);
    size_t length = text.len * 3 / 4;
    uint8_t *into = buffer_reserve(out, length);

    size_t done = simd_level_in_use() == SIMD_SCALAR ? 0 : decode_blocks(into, text);
    for (into += done / 4 * 3; text.len - done >= 4; done += 4, into += 3) {
        if (!decode_group(into, text.ptr + done))
            return false;
    }
    size_t left = text.len - done;
    if (left) {
        uint8_t last[4] = {'A', 'A', 'A', 'A'};
        memcpy(last, text.ptr + done, left);
        if (left == 1 || !decode_group(into, last))
            return false;
    }
    out->len += length;
    return true;
}
