/* hybrid.h: Parquet's mix of runs and bit-packing, for levels, dictionary indexes and booleans.
 *
 * A varint header whose lowest bit is 0 counts the repeats of the one value that follows. One whose
 * lowest bit is 1 counts groups of eight packed values.
 *
 * Memory    Every input and output is padded (buffer.h).
 */
#pragma once
#include "base/cursor.h"
#include "format/parquet/format.h"

// Both append. Every value fits in `width` bits: 1 to 8 for bytes, 1 to 28 for words.
void hybrid_encode_bytes(buffer *out, const uint8_t *values, size_t count, unsigned width);
void hybrid_encode_words(buffer *out, const uint32_t *values, size_t count, unsigned width);

// Start with {.in, .width}. The width is at most 8 for bytes and 32 for words.
typedef struct {
    cursor in;
    unsigned width;
    size_t run_left;
    uint32_t repeated;
    const uint8_t *packed; // Null in a run of repeats.
    size_t position;       // In bits, from `packed`.
} hybrid_decoder;

// False if the input ends too soon.
MUST_USE bool hybrid_decode_bytes(hybrid_decoder *d, uint8_t *into, size_t count);
MUST_USE bool hybrid_decode_words(hybrid_decoder *d, uint32_t *into, size_t count);

// Reads bits that are packed with no header, as PLAIN booleans are.
hybrid_decoder hybrid_over_bits(slice packed);
