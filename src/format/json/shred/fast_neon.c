#include "format/json/shred/node.h"

#if defined(__aarch64__)
#include <arm_neon.h>

#define FAST_READ fast_read_neon
#define VECTOR_TARGET

enum { BLOCK_BYTES = 16 };

// The lanes before the first that is set. Narrowing leaves four bits of each lane.
static inline size_t count_clear_lanes(uint8x16_t lanes) {
    uint8x8_t narrowed = vshrn_n_u16(vreinterpretq_u16_u8(lanes), 4);
    uint64_t nibbles = vget_lane_u64(vreinterpret_u64_u8(narrowed), 0);
    return nibbles ? (size_t)__builtin_ctzll(nibbles) / 4 : BLOCK_BYTES;
}

static inline size_t block_plain_length(const uint8_t *at) {
    uint8x16_t bytes = vld1q_u8(at);
    // Flipping bit 1 keeps the controls below 0x20 and puts the quote right after them.
    uint8x16_t quotes_and_controls = vcleq_u8(bytes ^ vdupq_n_u8(0x02), vdupq_n_u8(0x20));
    return count_clear_lanes(quotes_and_controls | vceqq_u8(bytes, vdupq_n_u8('\\')));
}

static inline size_t block_copy_plain(const uint8_t *at, uint8_t *into) {
    size_t plain = block_plain_length(at);
    vst1q_u8(into, vld1q_u8(at));
    return plain;
}

static inline size_t count_same(const uint8_t *a, const uint8_t *b) {
    return count_clear_lanes(~vceqq_u8(vld1q_u8(a), vld1q_u8(b)));
}

static inline bool guess_matches(const key_guess *guess, const uint8_t *at) {
    size_t same = count_same(guess->text, at);
    if (guess->length > BLOCK_BYTES && same == BLOCK_BYTES)
        same += count_same(guess->text + BLOCK_BYTES, at + BLOCK_BYTES);
    return same >= guess->length;
}

#include "format/json/shred/fast.inc"
#endif
