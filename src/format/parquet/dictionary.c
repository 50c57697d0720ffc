#include "format/parquet/dictionary.h"

#include "base/memory.h"

enum {
    INDEX_MASK = (2 * DICTIONARY_MAX_ENTRIES) - 1,
    FIRST_SLOT_COUNT = 512,
    SPARSE_SLOT_COUNT = 1 << 15, // Up to here slots are cheap, and collisions are the cost to cut.
    SHORT_BYTES = 16,
    LONG_BYTES = 128, // From here, comparing with the last value costs much less than hashing.
};

void dictionary_init(dictionary *d, const field *leaf) {
    *d = (dictionary){0};
    column_init(&d->entries, leaf);
}

void dictionary_clear(dictionary *d) {
    column_clear(&d->entries);
    if (d->slots)
        memset(d->slots, 0, d->slot_count * sizeof *d->slots);
}

void dictionary_release(dictionary *d) {
    column_release(&d->entries);
    memory_free(d->slots);
}

size_t dictionary_held_bytes(const dictionary *d) {
    return column_held_bytes(&d->entries) + (d->slot_count * sizeof *d->slots);
}

ALWAYS_INLINE uint64_t mix(uint64_t a, uint64_t b) {
    uint128 product = (uint128)(a ^ 0x9e3779b97f4a7c15) * (b ^ 0xd6e8feb86659fd93);
    return (uint64_t)product ^ (uint64_t)(product >> 64);
}

typedef struct {
    uint64_t low;
    uint64_t high;
} word_pair;

// Up to 16 padded bytes, with zeros after them.
ALWAYS_INLINE word_pair load_short(const uint8_t *bytes, size_t len) {
    static const uint64_t masks[] = {UINT64_MAX, UINT64_MAX, 0, 0};
    const uint8_t *mask = (const uint8_t *)masks + SHORT_BYTES - len;
    return (word_pair){load_le64(bytes) & load_le64(mask),
                       load_le64(bytes + 8) & load_le64(mask + 8)};
}

// Input cannot be made to collide without knowing the seed, an address that differs in each run.
ALWAYS_INLINE uint64_t hash_value(slice value, uint64_t seed) {
    uint64_t state = seed + value.len;
    if (value.len <= SHORT_BYTES) {
        word_pair words = load_short(value.ptr, value.len);
        return mix(mix(words.low ^ seed, words.high ^ state), 0);
    }
    const uint8_t *last = value.ptr + value.len - SHORT_BYTES;
    for (const uint8_t *at = value.ptr; at < last; at += SHORT_BYTES)
        state = mix(load_le64(at) ^ seed, load_le64(at + 8) ^ state);
    return mix(mix(load_le64(last) ^ seed, load_le64(last + 8) ^ state), 0);
}

ALWAYS_INLINE bool values_equal(slice a, slice b) {
    if (a.len != b.len)
        return false;
    if (a.len > SHORT_BYTES)
        return memcmp(a.ptr, b.ptr, a.len) == 0;
    word_pair left = load_short(a.ptr, a.len);
    word_pair right = load_short(b.ptr, a.len);
    return ((left.low ^ right.low) | (left.high ^ right.high)) == 0;
}

ALWAYS_INLINE slice stored_value(const column *c, size_t index, size_t width) {
    if (width)
        return (slice){c->values.ptr + (index * width), width};
    const uint32_t *offsets = column_offsets(c) + index;
    return (slice){c->values.ptr + offsets[0], offsets[1] - offsets[0]};
}

ALWAYS_INLINE uint32_t tag_of(uint64_t hash) {
    return (uint32_t)(hash >> 32) & ~(uint32_t)INDEX_MASK;
}

static void place(dictionary *d, uint64_t hash, size_t index) {
    size_t at = hash & (d->slot_count - 1);
    while (d->slots[at])
        at = (at + 1) & (d->slot_count - 1);
    d->slots[at] = tag_of(hash) | (uint32_t)(index + 1);
}

static void grow(dictionary *d) {
    size_t factor = d->slot_count < SPARSE_SLOT_COUNT ? 4 : 2;
    d->slot_count = MAX(d->slot_count * factor, FIRST_SLOT_COUNT);
    d->grow_at = d->slot_count / (d->slot_count < SPARSE_SLOT_COUNT ? 16 : 3);
    memory_free(d->slots);
    d->slots = NEW_ARRAY(uint32_t, d->slot_count);
    for (size_t i = 0; i < d->entries.value_count; i++)
        place(d, hash_value(stored_value(&d->entries, i, d->entries.width), (uintptr_t)d), i);
}

static uint32_t add_entry(dictionary *d, slice value, uint64_t hash) {
    column *entries = &d->entries;
    if (entries->value_count >= d->grow_at)
        grow(d);
    place(d, hash, entries->value_count);
    buffer_append(&entries->values, value);
    if (!entries->width)
        store_le32(buffer_extend(&entries->offsets, 4), (uint32_t)entries->values.len);
    return (uint32_t)entries->value_count++;
}

ALWAYS_INLINE uint32_t find_or_add(dictionary *d, slice value, size_t width) {
    uint64_t hash = hash_value(value, (uintptr_t)d);
    size_t mask = d->slot_count - 1;
    for (size_t at = hash & mask; LIKELY(d->slots[at]); at = (at + 1) & mask) {
        uint32_t index = (d->slots[at] ^ tag_of(hash)) - 1; // Past the mask if the tags differ.
        if (LIKELY(index < INDEX_MASK) &&
            LIKELY(values_equal(value, stored_value(&d->entries, index, width))))
            return index;
    }
    return add_entry(d, value, hash);
}

ALWAYS_INLINE void encode(dictionary *d, const column *from, size_t first, size_t count,
                          uint32_t *indexes, size_t width) {
    for (size_t i = 0; i < count; i++) {
        slice value = stored_value(from, first + i, width);
        if (value.len >= LONG_BYTES && i > 0 &&
            slice_equal(value, stored_value(&d->entries, indexes[i - 1], width)))
            indexes[i] = indexes[i - 1];
        else
            indexes[i] = find_or_add(d, value, width);
    }
}

void dictionary_encode(dictionary *d, const column *from, size_t first, size_t count,
                       uint32_t *indexes) {
    INVARIANT(d->entries.value_count + count <= DICTIONARY_MAX_ENTRIES);
    if (!d->slots)
        grow(d);
    if (from->width == 0)
        encode(d, from, first, count, indexes, 0);
    else if (from->width == 4)
        encode(d, from, first, count, indexes, 4);
    else if (from->width == 8)
        encode(d, from, first, count, indexes, 8);
    else
        encode(d, from, first, count, indexes, from->width);
}

ALWAYS_INLINE void decode_fixed(const uint8_t *entries, const uint32_t *indexes, size_t count,
                                column *to, size_t width) {
    uint8_t *into = buffer_extend(&to->values, count * width);
    for (size_t i = 0; i < count; i++)
        memcpy(into + (i * width), entries + (indexes[i] * width), width);
}

static void decode_bytes(const column *entries, const uint32_t *indexes, size_t count, column *to) {
    const uint32_t *offsets = column_offsets(entries);
    uint32_t *ends = (uint32_t *)buffer_extend(&to->offsets, count * sizeof *ends);
    uint32_t end = (uint32_t)to->values.len;
    for (size_t i = 0; i < count; i++) {
        end += offsets[indexes[i] + 1] - offsets[indexes[i]];
        ends[i] = end;
    }
    const uint8_t *bytes = entries->values.ptr;
    uint8_t *into = buffer_extend(&to->values, end - to->values.len);
    for (size_t i = 0; i < count; i++) {
        const uint32_t *range = offsets + indexes[i];
        into = copy_padded(into, bytes + range[0], range[1] - range[0]);
    }
}

void dictionary_decode(const column *entries, const uint32_t *indexes, size_t count, column *to) {
    if (entries->width == 0)
        decode_bytes(entries, indexes, count, to);
    else if (entries->width == 4)
        decode_fixed(entries->values.ptr, indexes, count, to, 4);
    else if (entries->width == 8)
        decode_fixed(entries->values.ptr, indexes, count, to, 8);
    else
        decode_fixed(entries->values.ptr, indexes, count, to, entries->width);
    to->value_count += count;
}
