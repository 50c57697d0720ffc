// Open addressing with linear probing. The capacity is a power of two, at most three quarters full.
#include "base/map.h"

#include "base/digest.h"
#include "base/memory.h"

// The entry that holds the key, or the empty one where it would go.
static map_entry *probe(const map *m, slice key, uint64_t hash) {
    for (size_t i = hash;; i++) {
        map_entry *entry = &m->entries[i & (m->cap - 1)];
        if (!entry->value || (entry->hash == hash && slice_equal(entry->key, key)))
            return entry;
    }
}

static void grow(map *m) {
    map old = *m;
    m->cap = old.cap ? old.cap * 2 : 8;
    m->entries = NEW_ARRAY(map_entry, m->cap);
    MAP_EACH (entry, &old)
        *probe(m, entry->key, entry->hash) = *entry;
    memory_free(old.entries);
}

static slice copy_key(slice key) {
    uint8_t *copy = memory_zeroed(key.len + 1, 1);
    if (key.len)
        memcpy(copy, key.ptr, key.len);
    return slice_of(copy, key.len);
}

void *map_get(const map *m, slice key) {
    return m->len ? probe(m, key, hash_bytes(key))->value : NULL;
}

void *map_put(map *m, slice key, void *value) {
    INVARIANT(value);
    if (4 * (m->len + 1) > 3 * m->cap)
        grow(m);
    uint64_t hash = hash_bytes(key);
    map_entry *entry = probe(m, key, hash);
    void *replaced = entry->value;
    if (!replaced) {
        *entry = (map_entry){.key = copy_key(key), .hash = hash};
        m->len++;
    }
    entry->value = value;
    return replaced;
}

// Moves later entries back into the hole wherever a probe would otherwise stop short of them.
static void close_hole(map *m, size_t hole) {
    size_t mask = m->cap - 1;
    for (size_t i = (hole + 1) & mask; m->entries[i].value; i = (i + 1) & mask) {
        size_t distance_from_home = (i - m->entries[i].hash) & mask;
        if (distance_from_home >= ((i - hole) & mask)) {
            m->entries[hole] = m->entries[i];
            hole = i;
        }
    }
    m->entries[hole] = (map_entry){0};
}

void *map_remove(map *m, slice key) {
    map_entry *entry = m->len ? probe(m, key, hash_bytes(key)) : NULL;
    if (!entry || !entry->value)
        return NULL;
    void *removed = entry->value;
    memory_free((void *)entry->key.ptr);
    close_hole(m, (size_t)(entry - m->entries));
    m->len--;
    return removed;
}

map_entry *map_next(const map *m, const map_entry *after) {
    for (size_t i = after ? (size_t)(after - m->entries) + 1 : 0; i < m->cap; i++) {
        if (m->entries[i].value)
            return &m->entries[i];
    }
    return NULL;
}

void map_release(map *m) {
    MAP_EACH (entry, m)
        memory_free((void *)entry->key.ptr);
    memory_free(m->entries);
    *m = (map){0};
}

bool set_add(map *set, slice key) {
    static const char present = 1;
    return !map_put(set, key, (void *)&present);
}

bool set_has(const map *set, slice key) {
    return map_get(set, key) != NULL;
}
