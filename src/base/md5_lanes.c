// RFC 1321, for messages of one block.
#include "base/md5_lanes.h"

#include "base/bytes.h"
#include "base/cpu.h"

enum { BLOCK_WORDS = 16, LENGTH_WORD = 14, MAX_TEXT_BYTES = 55, STATE_WORDS = 4 };

// The compiler splits these into as many registers as the processor needs.
typedef uint32_t lanes __attribute__((vector_size(MD5_LANES * sizeof(uint32_t))));

static const uint32_t initial_state[STATE_WORDS] = {0x67452301, 0xefcdab89, 0x98badcfe, 0x10325476};

static const uint32_t sines[64] = {
    0xd76aa478, 0xe8c7b756, 0x242070db, 0xc1bdceee, 0xf57c0faf, 0x4787c62a, 0xa8304613, 0xfd469501,
    0x698098d8, 0x8b44f7af, 0xffff5bb1, 0x895cd7be, 0x6b901122, 0xfd987193, 0xa679438e, 0x49b40821,
    0xf61e2562, 0xc040b340, 0x265e5a51, 0xe9b6c7aa, 0xd62f105d, 0x02441453, 0xd8a1e681, 0xe7d3fbc8,
    0x21e1cde6, 0xc33707d6, 0xf4d50d87, 0x455a14ed, 0xa9e3e905, 0xfcefa3f8, 0x676f02d9, 0x8d2a4c8a,
    0xfffa3942, 0x8771f681, 0x6d9d6122, 0xfde5380c, 0xa4beea44, 0x4bdecfa9, 0xf6bb4b60, 0xbebfbc70,
    0x289b7ec6, 0xeaa127fa, 0xd4ef3085, 0x04881d05, 0xd9d4d039, 0xe6db99e5, 0x1fa27cf8, 0xc4ac5665,
    0xf4292244, 0x432aff97, 0xab9423a7, 0xfc93a039, 0x655b59c3, 0x8f0ccc92, 0xffeff47d, 0x85845dd1,
    0x6fa87e4f, 0xfe2ce6e0, 0xa3014314, 0x4e0811a1, 0xf7537e82, 0xbd3af235, 0x2ad7d2bb, 0xeb86d391,
};

// Step s of a round reads the word (first_word + s * stride) % 16.
static const struct {
    int first_word;
    int stride;
    int rotations[4];
} rounds[4] = {
    {0, 1, {7, 12, 17, 22}},
    {1, 5, {5, 9, 14, 20}},
    {5, 3, {4, 11, 16, 23}},
    {0, 7, {6, 10, 15, 21}},
};

static inline __attribute__((always_inline)) void compress(const lanes *block, lanes *out) {
    lanes a = initial_state[0] + (lanes){0};
    lanes b = initial_state[1] + (lanes){0};
    lanes c = initial_state[2] + (lanes){0};
    lanes d = initial_state[3] + (lanes){0};
#pragma GCC unroll 64
    for (int step = 0; step < 64; step++) {
        int round = step / 16;
        int word = (rounds[round].first_word + (step * rounds[round].stride)) % BLOCK_WORDS;
        int rotation = rounds[round].rotations[step % 4];
        lanes sum = a + block[word] + sines[step];
        if (round == 0)
            sum += d ^ (b & (c ^ d));
        else if (round == 1)
            sum += c ^ (d & (b ^ c));
        else if (round == 2)
            sum += b ^ c ^ d;
        else
            sum += c ^ (b | ~d);
        a = d;
        d = c;
        c = b;
        b += (sum << rotation) | (sum >> (32 - rotation));
    }
    out[0] = a + initial_state[0];
    out[1] = b + initial_state[1];
    out[2] = c + initial_state[2];
    out[3] = d + initial_state[3];
}

#if defined(__x86_64__)
TARGET_AVX2 static void compress_with_avx2(const lanes *block, lanes *out) {
    compress(block, out);
}
#endif

static void compress_lanes(const lanes *block, lanes *out) {
#if defined(__x86_64__)
    if (simd_level_in_use() == SIMD_AVX2) {
        compress_with_avx2(block, out);
        return;
    }
#endif
    compress(block, out);
}

// The block starts as zeros.
static void fill_lane(lanes *block, size_t lane, slice text) {
    size_t whole_words = text.len / 4;
    for (size_t word = 0; word < whole_words; word++)
        block[word][lane] = load_le32(text.ptr + (4 * word));
    uint32_t last = 0x80; // The mark that follows the text.
    for (size_t end = text.len; end > 4 * whole_words; end--)
        last = last << 8 | text.ptr[end - 1];
    block[whole_words][lane] = last;
    block[LENGTH_WORD][lane] = (uint32_t)text.len * 8;
}

void md5_of_each(const slice *texts, size_t count, uint8_t out[][MD5_BYTES]) {
    INVARIANT(count <= MD5_LANES);
    lanes block[BLOCK_WORDS] = {0};
    for (size_t lane = 0; lane < count; lane++)
        fill_lane(block, lane, slice_take(texts[lane], MAX_TEXT_BYTES));
    lanes state[STATE_WORDS];
    compress_lanes(block, state);
    for (size_t lane = 0; lane < count; lane++) {
        for (size_t word = 0; word < STATE_WORDS; word++)
            store_le32(out[lane] + (4 * word), state[word][lane]);
        if (texts[lane].len > MAX_TEXT_BYTES) {
            digest whole = digest_of(DIGEST_MD5, texts[lane]);
            memcpy(out[lane], whole.bytes, MD5_BYTES);
        }
    }
}
