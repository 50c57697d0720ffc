#include "format/parquet/delta.h"

#include "format/parquet/bits.h"

enum { BLOCK = 128, MINIBLOCKS = 4, MINIBLOCK = BLOCK / MINIBLOCKS, MAX_BLOCK = 1 << 24 };

ALWAYS_INLINE int64_t wrap(uint64_t value, size_t size) {
    return size == 4 ? (int32_t)value : (int64_t)value;
}

ALWAYS_INLINE uint64_t value_at(const void *values, size_t index, size_t size) {
    return size == 4 ? ((const uint32_t *)values)[index] : ((const uint64_t *)values)[index];
}

// Returns the width that it chose.
static unsigned put_miniblock(buffer *out, const int64_t *deltas, int64_t least) {
    uint64_t excess[MINIBLOCK];
    uint64_t all_bits = 0;
    for (size_t i = 0; i < MINIBLOCK; i++) {
        excess[i] = (uint64_t)deltas[i] - (uint64_t)least;
        all_bits |= excess[i];
    }
    unsigned width = bit_width(all_bits);
    bit_writer w = {buffer_extend(out, (size_t)width * MINIBLOCK / 8)};
    if (2 * width <= BITS_MAX_PUT) {
        for (size_t i = 0; i < MINIBLOCK; i += 2)
            bits_put(&w, excess[i] | excess[i + 1] << width, 2 * width);
    } else if (width <= BITS_MAX_PUT) {
        for (size_t i = 0; i < MINIBLOCK; i++)
            bits_put(&w, excess[i], width);
    } else {
        for (size_t i = 0; i < MINIBLOCK; i++) {
            bits_put(&w, excess[i] & UINT32_MAX, 32);
            bits_put(&w, excess[i] >> 32, width - 32);
        }
    }
    return width;
}

ALWAYS_INLINE void put_block(buffer *out, const void *values, size_t first, size_t count,
                             size_t size) {
    int64_t deltas[BLOCK];
    int64_t least = INT64_MAX;
    for (size_t i = 0; i < count; i++) {
        uint64_t before = value_at(values, first + i - 1, size);
        deltas[i] = wrap(value_at(values, first + i, size) - before, size);
        least = MIN(least, deltas[i]);
    }
    for (size_t i = count; i < BLOCK; i++)
        deltas[i] = least;
    buffer_append_varint(out, zigzag_encode(least));
    size_t widths_at = out->len;
    memset(buffer_extend(out, MINIBLOCKS), 0, MINIBLOCKS);
    for (size_t i = 0; i * MINIBLOCK < count; i++) {
        unsigned width = put_miniblock(out, deltas + (i * MINIBLOCK), least);
        out->ptr[widths_at + i] = (uint8_t)width;
    }
}

void delta_encode(buffer *out, const void *values, size_t count, size_t size) {
    buffer_append_varint(out, BLOCK);
    buffer_append_varint(out, MINIBLOCKS);
    buffer_append_varint(out, count);
    buffer_append_varint(out, count ? zigzag_encode(wrap(value_at(values, 0, size), size)) : 0);
    for (size_t first = 1; first < count; first += BLOCK) {
        if (size == 4)
            put_block(out, values, first, MIN(BLOCK, count - first), 4);
        else
            put_block(out, values, first, MIN(BLOCK, count - first), 8);
    }
}

bool delta_decoder_start(delta_decoder *d, slice encoded) {
    *d = (delta_decoder){.in = cursor_over(encoded)};
    uint64_t block_length = cursor_varint(&d->in);
    d->miniblocks_per_block = cursor_varint(&d->in);
    d->values_left = cursor_varint(&d->in);
    d->last = (uint64_t)cursor_zigzag(&d->in);
    if (d->in.failed || block_length > MAX_BLOCK || d->miniblocks_per_block == 0)
        return false;
    d->miniblock_length = block_length / d->miniblocks_per_block;
    return d->miniblock_length > 0 && d->miniblock_length % 8 == 0;
}

static bool start_miniblock(delta_decoder *d) {
    if (d->widths_left.len == 0) {
        d->least_delta = (uint64_t)cursor_zigzag(&d->in);
        d->widths_left = cursor_bytes(&d->in, d->miniblocks_per_block);
    }
    if (d->in.failed)
        return false;
    d->width = d->widths_left.ptr[0];
    d->widths_left = slice_drop(d->widths_left, 1);
    d->miniblock_left = MIN(d->miniblock_length, d->values_left);
    // Some writers leave out the padding of the last miniblock.
    slice bytes = cursor_bytes(&d->in, MIN(d->miniblock_length * d->width / 8, d->in.rest.len));
    d->packed = bytes.ptr;
    d->position = 0;
    return d->width <= 64 && bytes.len * 8 >= d->miniblock_left * d->width;
}

ALWAYS_INLINE void unpack(delta_decoder *d, uint8_t *into, size_t count, size_t size) {
    const delta_decoder start = *d;
    const uint64_t mask = low_bits(start.width);
    uint64_t value = start.last;
    for (size_t i = 0; i < count; i++) {
        size_t position = start.position + (i * start.width);
        uint64_t excess = bits_at(start.packed, position);
        if (start.width > BITS_MAX_PUT)
            excess |= bits_at(start.packed, position + 32) << 32;
        value += start.least_delta + (excess & mask);
        memcpy(into + (i * size), &value, size);
    }
    d->last = value;
    d->position += count * start.width;
}

bool delta_decode(delta_decoder *d, void *into, size_t count, size_t size) {
    if (count > d->values_left)
        return false;
    uint8_t *at = into;
    for (size_t taken = 0; count > 0; count -= taken, at += taken * size) {
        if (!d->gave_first) {
            memcpy(at, &d->last, size);
            d->gave_first = true;
            taken = 1;
        } else {
            if (d->miniblock_left == 0 && !start_miniblock(d))
                return false;
            taken = MIN(count, d->miniblock_left);
            d->miniblock_left -= taken;
            if (size == 4)
                unpack(d, at, taken, 4);
            else
                unpack(d, at, taken, 8);
        }
        d->values_left -= taken;
    }
    return true;
}

bool delta_find_end(delta_decoder d, slice *rest) {
    d.values_left -= d.values_left > 0; // The first is in the header.
    for (; d.values_left > 0; d.values_left -= d.miniblock_left)
        if (!start_miniblock(&d))
            return false;
    *rest = d.in.rest;
    return true;
}
