/* delta.h: DELTA_BINARY_PACKED, for integers of 4 or 8 bytes.
 *
 * A header gives the block size, the miniblocks in a block, the count and the first value. Each
 * block has its least difference, a width for each miniblock, and the packed excess of each
 * difference over the least. Arithmetic wraps at the integers' size.
 *
 * Memory    The decoder's input is padded (buffer.h).
 */
#pragma once
#include "base/cursor.h"
#include "format/parquet/format.h"

void delta_encode(buffer *out, const void *values, size_t count, size_t size); // Appends.

typedef struct {
    cursor in;
    uint64_t values_left;
    uint64_t last;
    bool gave_first;
    size_t miniblocks_per_block;
    size_t miniblock_length;

    uint64_t least_delta; // Of the current block.
    slice widths_left;

    size_t miniblock_left;
    unsigned width;
    const uint8_t *packed;
    size_t position; // In bits, from `packed`.
} delta_decoder;

// Each is false for malformed input.
MUST_USE bool delta_decoder_start(delta_decoder *d, slice encoded);
MUST_USE bool delta_decode(delta_decoder *d, void *into, size_t count, size_t size);
// What follows the numbers. The decoder has just been started.
MUST_USE bool delta_find_end(delta_decoder d, slice *rest);
