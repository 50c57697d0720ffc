/* bits.h: numbers packed end to end, lowest bit first. Both ways work on whole words, so they touch
 * up to 16 bytes past the last number: use them on padded memory (buffer.h).
 */
#pragma once
#include "format/parquet/format.h"

enum { BITS_MAX_PUT = 56 };

typedef struct {
    uint8_t *at;
    uint64_t pending;
    unsigned pending_count; // Under 8.
} bit_writer;

// `value` fits in `width` bits, and `width` is at most BITS_MAX_PUT.
ALWAYS_INLINE void bits_put(bit_writer *w, uint64_t value, unsigned width) {
    w->pending |= value << w->pending_count;
    w->pending_count += width;
    store_le64(w->at, w->pending);
    w->at += w->pending_count / 8;
    w->pending >>= w->pending_count & ~7U;
    w->pending_count &= 7;
}

// The bits from `position` on. The lowest 57 are good.
ALWAYS_INLINE uint64_t bits_at(const uint8_t *packed, size_t position) {
    return load_le64(packed + (position / 8)) >> (position % 8);
}

// Eight bytes, each under 2^width, as 8 * width bits.
ALWAYS_INLINE uint64_t bits_gather(uint64_t bytes, unsigned width) {
    const uint64_t even_bytes = 0x00ff00ff00ff00ff;
    const uint64_t even_pairs = 0x0000ffff0000ffff;
    uint64_t pairs = (bytes & even_bytes) | (bytes & ~even_bytes) >> (8 - width);
    uint64_t fours = (pairs & even_pairs) | (pairs & ~even_pairs) >> (16 - (2 * width));
    return (fours & UINT32_MAX) | (fours >> 32) << (4 * width);
}

// The reverse of bits_gather. Bits past the eighth number are ignored.
ALWAYS_INLINE uint64_t bits_scatter(uint64_t packed, unsigned width) {
    uint64_t four_mask = low_bits(4 * (size_t)width);
    uint64_t pair_mask = low_bits(2 * (size_t)width) * 0x0000000100000001;
    uint64_t byte_mask = low_bits(width) * 0x0001000100010001;
    uint64_t fours = (packed & four_mask) | (packed >> (4 * width) & four_mask) << 32;
    uint64_t pairs = (fours & pair_mask) | (fours >> (2 * width) & pair_mask) << 16;
    return (pairs & byte_mask) | (pairs >> width & byte_mask) << 8;
}
