#include "format/parquet/hybrid.h"

#include "format/parquet/bits.h"

enum {
    GROUP = 8,
    MAX_PACKED = 63 * GROUP, // So that the header is one byte, as all other writers have it.
    MIN_RUN = 3 * GROUP,     // Shorter runs save little, and cost readers and zstd more.
};

static void put_run(buffer *out, uint32_t value, size_t count, unsigned width) {
    buffer_append_varint(out, (uint64_t)count << 1);
    store_le32(buffer_extend(out, (width + 7) / 8), value);
}

ALWAYS_INLINE void pack_group(uint8_t *into, const uint8_t *items, size_t size, unsigned width) {
    if (size == 1) {
        store_le64(into, bits_gather(load_le64(items), width));
        return;
    }
    uint64_t pairs[GROUP / 2];
    for (size_t i = 0; i < GROUP / 2; i++)
        pairs[i] = load_le32(items + (8 * i)) | (uint64_t)load_le32(items + (8 * i) + 4) << width;
    bit_writer w = {into};
    if (4 * width <= BITS_MAX_PUT) {
        bits_put(&w, pairs[0] | pairs[1] << (2 * width), 4 * width);
        bits_put(&w, pairs[2] | pairs[3] << (2 * width), 4 * width);
    } else {
        for (size_t i = 0; i < GROUP / 2; i++)
            bits_put(&w, pairs[i], 2 * width);
    }
}

ALWAYS_INLINE void put_packed(buffer *out, const uint8_t *items, size_t count, size_t size,
                              unsigned width) {
    size_t groups = (count + GROUP - 1) / GROUP;
    buffer_append_byte(out, (uint8_t)(groups << 1 | 1));
    uint8_t *into = buffer_extend(out, groups * width);
    for (; count >= GROUP; count -= GROUP, items += GROUP * size, into += width)
        pack_group(into, items, size, width);
    if (count > 0) {
        uint8_t last[GROUP * sizeof(uint32_t)] = {0};
        memcpy(last, items, count * size);
        pack_group(into, last, size, width);
    }
}

// Bits that are set where `count` items, a multiple of 8, differ from the first of `items`.
ALWAYS_INLINE uint64_t differences(const uint8_t *items, size_t first, size_t count, size_t size) {
    uint64_t pattern = size == 1 ? *items * UINT64_C(0x0101010101010101)
                                 : load_le32(items) * UINT64_C(0x0000000100000001);
    uint64_t different = 0;
    for (size_t at = first * size; at < (first + count) * size; at += 8)
        different |= load_le64(items + at) ^ pattern;
    return different;
}

// The length of the run at `items`, or 0 if it is too short to be written as one.
ALWAYS_INLINE size_t run_length(const uint8_t *items, size_t count, size_t size) {
    if (count < MIN_RUN || differences(items, 0, GROUP, size) ||
        differences(items, GROUP, MIN_RUN - GROUP, size))
        return 0;
    size_t length = MIN_RUN;
    while (length + GROUP <= count && !differences(items, length, GROUP, size))
        length += GROUP;
    while (length < count && memcmp(items, items + (length * size), size) == 0)
        length++;
    return length;
}

ALWAYS_INLINE void encode(buffer *out, const uint8_t *items, size_t count, size_t size,
                          unsigned width) {
    while (count > 0) {
        size_t taken = run_length(items, count, size);
        if (taken > 0) {
            put_run(out, size == 1 ? *items : load_le32(items), taken, width);
        } else {
            size_t most = MIN(count, MAX_PACKED);
            do
                taken += GROUP;
            while (taken < most && !run_length(items + (taken * size), count - taken, size));
            taken = MIN(taken, most);
            put_packed(out, items, taken, size, width);
        }
        items += taken * size;
        count -= taken;
    }
}

void hybrid_encode_bytes(buffer *out, const uint8_t *values, size_t count, unsigned width) {
    encode(out, values, count, sizeof *values, width);
}

void hybrid_encode_words(buffer *out, const uint32_t *values, size_t count, unsigned width) {
    encode(out, (const uint8_t *)values, count, sizeof *values, width);
}

hybrid_decoder hybrid_over_bits(slice packed) {
    return (hybrid_decoder){.width = 1, .run_left = packed.len * 8, .packed = packed.ptr};
}

static bool start_run(hybrid_decoder *d) {
    uint64_t header = cursor_varint(&d->in);
    size_t count = MIN(header >> 1, UINT32_MAX);
    d->packed = NULL;
    d->position = 0;
    d->repeated = 0;
    d->run_left = header & 1 ? count * GROUP : count;
    if (d->width > 0 && header & 1) {
        // Some writers leave out the padding of the last group.
        slice bytes = cursor_bytes(&d->in, MIN(count * d->width, d->in.rest.len));
        d->packed = bytes.ptr;
        d->run_left = bytes.len * 8 / d->width;
    } else {
        slice bytes = cursor_bytes(&d->in, (d->width + 7) / 8);
        for (size_t i = 0; i < bytes.len; i++)
            d->repeated |= (uint32_t)bytes.ptr[i] << (8 * i);
    }
    return !d->in.failed && d->repeated <= low_bits(d->width);
}

// How many of the `wanted` values the current run gives; 0 if there are none to be had.
static size_t take_from_run(hybrid_decoder *d, size_t wanted) {
    while (d->run_left == 0)
        if (!start_run(d))
            return 0;
    size_t taken = MIN(wanted, d->run_left);
    d->run_left -= taken;
    return taken;
}

bool hybrid_decode_bytes(hybrid_decoder *d, uint8_t *into, size_t count) {
    const unsigned width = d->width;
    for (size_t taken = 0; count > 0; count -= taken, into += taken) {
        taken = take_from_run(d, count);
        if (taken == 0)
            return false;
        const uint8_t *packed = d->packed;
        const size_t start = d->position;
        if (!packed)
            memset(into, (int)d->repeated, taken);
        for (size_t i = 0; packed && i < taken; i += GROUP)
            store_le64(into + i, bits_scatter(bits_at(packed, start + (i * width)), width));
        d->position += taken * width;
    }
    return true;
}

bool hybrid_decode_words(hybrid_decoder *d, uint32_t *into, size_t count) {
    const unsigned width = d->width;
    const uint64_t mask = low_bits(width);
    for (size_t taken = 0; count > 0; count -= taken, into += taken) {
        taken = take_from_run(d, count);
        if (taken == 0)
            return false;
        const hybrid_decoder run = *d;
        if (run.packed) {
            for (size_t i = 0; i < taken; i++)
                into[i] = (uint32_t)(bits_at(run.packed, run.position + (i * width)) & mask);
        } else {
            for (size_t i = 0; i < taken; i++)
                into[i] = run.repeated;
        }
        d->position += taken * width;
    }
    return true;
}
