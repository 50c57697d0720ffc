/* map.h: a hash map from bytes to pointers. A zeroed map is empty and ready.
 *
 * Memory    Keys are copied. Values are the caller's, and are never null.
 * Threads   Many readers or one writer.
 */
#pragma once
#include "base/slice.h"

typedef struct {
    slice key; // A NUL follows it.
    void *value;
    uint64_t hash;
} map_entry;

typedef struct {
    map_entry *entries;
    size_t len;
    size_t cap;
} map;

// Visits the entries in no particular order. The map must not change meanwhile.
#define MAP_EACH(entry, m)                                                                         \
    for (map_entry *entry = map_next(m, NULL); entry; entry = map_next(m, entry))

void *map_get(const map *m, slice key);
void *map_put(map *m, slice key, void *value); // Returns the value that it replaced, or null.
void *map_remove(map *m, slice key);           // Returns the value that it removed, or null.
map_entry *map_next(const map *m, const map_entry *after);
void map_release(map *m);

// A map used as a set. set_add returns whether the key is new.
bool set_add(map *set, slice key);
bool set_has(const map *set, slice key);
