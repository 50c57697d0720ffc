#include "base/vec.h"

#include "base/memory.h"

#include <stdlib.h>

void *vec_grow(arena *mem, void *items, size_t *cap, size_t item_bytes) {
    size_t old_cap = *cap;
    *cap = old_cap ? old_cap * 2 : 8;
    if (!mem)
        return memory_resize(items, *cap, item_bytes);
    void *grown = arena_allocate(mem, *cap, item_bytes);
    return old_cap ? memcpy(grown, items, old_cap * item_bytes) : grown;
}

void vec_sort(void *items, size_t count, size_t item_bytes,
              int (*compare)(const void *, const void *)) {
    if (count > 1)
        qsort(items, count, item_bytes, compare);
}

void vec_release(void *vec) {
    memory_release(vec); // The items are its first member.
    memset(vec, 0, sizeof(slice_vec));
}

int compare_texts(const void *a, const void *b) {
    return strcmp(*(const char *const *)a, *(const char *const *)b);
}
