/* dictionary.h: numbers the distinct values of a column chunk, in the order that they come. */
#pragma once
#include "format/parquet/format.h"

enum { DICTIONARY_MAX_ENTRIES = 1 << 20 };

typedef struct {
    column entries;  // Values alone.
    uint32_t *slots; // Open addressing: 0 if free, else some bits of the hash, and index + 1.
    size_t slot_count;
    size_t grow_at; // The count of entries that needs more slots.
} dictionary;

void dictionary_init(dictionary *d, const field *leaf); // Not for booleans.
void dictionary_clear(dictionary *d);
void dictionary_release(dictionary *d);
size_t dictionary_held_bytes(const dictionary *d);

// Gives the index of each value, adding the new ones. Even if all are, there must be room.
void dictionary_encode(dictionary *d, const column *from, size_t first, size_t count,
                       uint32_t *indexes);

// The reverse: appends to `to` the values of `entries` with these indexes, which are in range.
void dictionary_decode(const column *entries, const uint32_t *indexes, size_t count, column *to);
