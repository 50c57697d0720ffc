#include "format/parquet/dictionary.h"

#include "base/memory.h"

enum {
    INDEX_MASK = (2 * DICTIONARY_MAX_ENTRIES) - 1,
    FIRST_SLOT_COUNT = 512,
    SPARSE_SLOT_COUNT = 1 << 15, // Up to here slots are cheap, and collisions are the cost to cut.
    SPARSE_LEAF_COUNT = 16,      // But not for every leaf: a wide table's would crowd out its rows.
    STRETCH = 256,               // Values looked up together.
    SHORT_BYTES = 32,            // Up to here, no branch depends on a value's length.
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

typedef uint64_t word_pair __attribute__((vector_size(16)));

// The first or second half of a padded short value, with zeros after its end.
ALWAYS_INLINE word_pair load_half(const uint8_t *bytes, size_t len, size_t half) {
    static const uint64_t masks[8] = {UINT64_MAX, UINT64_MAX, UINT64_MAX, UINT64_MAX};
    word_pair words;
    word_pair mask;
    memcpy(&words, bytes + (half * sizeof words), sizeof words);
    memcpy(&mask, (const uint8_t *)masks + SHORT_BYTES - len + (half * sizeof mask), sizeof mask);
    return words & mask;
}

ALWAYS_INLINE bool is_word(size_t width) {
    return width == 4 || width == 8;
}

ALWAYS_INLINE uint64_t load_word(const uint8_t *bytes, size_t width) {
    return width == 4 ? load_le32(bytes) : load_le64(bytes);
}

// Input cannot be made to collide without knowing the seed, an address that differs in each run.
ALWAYS_INLINE uint64_t hash_value(slice value, size_t width, uint64_t seed) {
    if (is_word(width))
        return mix(mix(load_word(value.ptr, width) ^ seed, 0), 0);
    uint64_t state = seed + value.len;
    if (value.len <= SHORT_BYTES) {
        word_pair head = load_half(value.ptr, value.len, 0);
        word_pair tail = load_half(value.ptr, value.len, 1);
        return mix(mix(head[0] ^ seed, head[1] ^ state), mix(tail[0] ^ seed, tail[1] ^ ~state));
    }
    const uint8_t *last = value.ptr + value.len - sizeof(word_pair);
    for (const uint8_t *at = value.ptr; at < last; at += sizeof(word_pair))
        state = mix(load_le64(at) ^ seed, load_le64(at + 8) ^ state);
    return mix(mix(load_le64(last) ^ seed, load_le64(last + 8) ^ state), 0);
}

ALWAYS_INLINE bool values_equal(slice a, slice b, size_t width) {
    if (is_word(width))
        return load_word(a.ptr, width) == load_word(b.ptr, width);
    if (a.len > SHORT_BYTES)
        return slice_equal(a, b);
    word_pair different = (load_half(a.ptr, a.len, 0) ^ load_half(b.ptr, a.len, 0)) |
                          (load_half(a.ptr, a.len, 1) ^ load_half(b.ptr, a.len, 1));
    return (different[0] | different[1] | (a.len ^ b.len)) == 0;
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

static bool is_sparse(const dictionary *d) {
    return d->slot_count < SPARSE_SLOT_COUNT && d->entries.leaf->first_leaf < SPARSE_LEAF_COUNT;
}

static void grow(dictionary *d) {
    size_t factor = is_sparse(d) ? 4 : 2;
    d->slot_count = MAX(d->slot_count * factor, FIRST_SLOT_COUNT);
    d->grow_at = d->slot_count / (is_sparse(d) ? 16 : 3);
    memory_free(d->slots);
    d->slots = NEW_ARRAY(uint32_t, d->slot_count);
    size_t width = d->entries.width;
    for (size_t i = 0; i < d->entries.value_count; i++)
        place(d, hash_value(stored_value(&d->entries, i, width), width, (uintptr_t)d), i);
}

static uint32_t add_entry(dictionary *d, slice value, uint64_t hash) {
    column *entries = &d->entries;
    if (entries->value_count >= d->grow_at)
        grow(d);
    place(d, hash, entries->value_count);
    copy_padded(buffer_extend(&entries->values, value.len), value.ptr, value.len);
    if (!entries->width)
        store_le32(buffer_extend(&entries->offsets, 4), (uint32_t)entries->values.len);
    return (uint32_t)entries->value_count++;
}

// Past INDEX_MASK if the slot is free, or is for a value with another hash.
ALWAYS_INLINE uint32_t index_in(uint32_t slot, uint64_t hash) {
    return (slot ^ tag_of(hash)) - 1;
}

ALWAYS_INLINE uint32_t find_or_add(dictionary *d, slice value, uint64_t hash, size_t width) {
    size_t mask = d->slot_count - 1;
    for (size_t at = hash & mask; d->slots[at]; at = (at + 1) & mask) {
        uint32_t index = index_in(d->slots[at], hash);
        if (index < INDEX_MASK &&
            values_equal(value, stored_value(&d->entries, index, width), width))
            return index;
    }
    return add_entry(d, value, hash);
}

// Most values are in the first slot that they try. Settling those in passes that never branch on
// what they load lets the processor wait for many cache misses at once.
ALWAYS_INLINE void encode_stretch(dictionary *d, const column *from, size_t first, size_t count,
                                  uint32_t *restrict indexes, size_t width) {
    uint64_t hashes[STRETCH];
    uint32_t unsettled[STRETCH];
    size_t unsettled_count = 0;
    for (size_t i = 0; i < count; i++) {
        hashes[i] = hash_value(stored_value(from, first + i, width), width, (uintptr_t)d);
        __builtin_prefetch(&d->slots[hashes[i] & (d->slot_count - 1)]);
    }
    for (size_t i = 0; i < count; i++) {
        uint32_t index = index_in(d->slots[hashes[i] & (d->slot_count - 1)], hashes[i]);
        indexes[i] = index < INDEX_MASK ? index : 0;
        __builtin_prefetch(stored_value(&d->entries, indexes[i], width).ptr);
    }
    for (size_t i = 0; i < count; i++) {
        unsettled[unsettled_count] = (uint32_t)i;
        unsettled_count += !values_equal(stored_value(from, first + i, width),
                                         stored_value(&d->entries, indexes[i], width), width);
    }
    for (size_t k = 0; k < unsettled_count; k++) {
        size_t i = unsettled[k];
        indexes[i] = find_or_add(d, stored_value(from, first + i, width), hashes[i], width);
    }
}

static void encode_one_by_one(dictionary *d, const column *from, size_t first, size_t count,
                              uint32_t *indexes) {
    size_t width = from->width;
    for (size_t i = 0; i < count; i++) {
        slice value = stored_value(from, first + i, width);
        if (i > 0 && slice_equal(value, stored_value(&d->entries, indexes[i - 1], width)))
            indexes[i] = indexes[i - 1];
        else
            indexes[i] = find_or_add(d, value, hash_value(value, width, (uintptr_t)d), width);
    }
}

void dictionary_encode(dictionary *d, const column *from, size_t first, size_t count,
                       uint32_t *indexes) {
    INVARIANT(d->entries.value_count + count <= DICTIONARY_MAX_ENTRIES);
    if (!d->slots)
        grow(d);
    for (size_t done = 0; done < count; done += STRETCH) {
        size_t length = MIN(count - done, STRETCH);
        // This is also true with no entries, when a stretch would have nothing to compare with.
        if (d->entries.values.len >= d->entries.value_count * LONG_BYTES)
            encode_one_by_one(d, from, first + done, length, indexes + done);
        else if (from->width == 0)
            encode_stretch(d, from, first + done, length, indexes + done, 0);
        else if (from->width == 4)
            encode_stretch(d, from, first + done, length, indexes + done, 4);
        else if (from->width == 8)
            encode_stretch(d, from, first + done, length, indexes + done, 8);
        else
            encode_stretch(d, from, first + done, length, indexes + done, from->width);
    }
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
