#include "base/memory.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void *checked(void *block, size_t count, size_t item_bytes) {
    if (UNLIKELY(!block)) {
        fprintf(stderr, "calve: out of memory, wanting %zu times %zu bytes\n", count, item_bytes);
        abort();
    }
    return block;
}

// The C library may answer a request for nothing with null.
static size_t at_least_one(size_t count) {
    return count ? count : 1;
}

void *memory_allocate(size_t bytes) {
    return checked(malloc(at_least_one(bytes)), 1, bytes);
}

void *memory_zeroed(size_t count, size_t item_bytes) {
    return checked(calloc(at_least_one(count), at_least_one(item_bytes)), count, item_bytes);
}

void *memory_resize(void *block, size_t count, size_t item_bytes) {
    void *resized = reallocarray(block, at_least_one(count), at_least_one(item_bytes));
    return checked(resized, count, item_bytes);
}

char *memory_copy_text(const char *text) {
    return text ? checked(strdup(text), 1, strlen(text)) : NULL;
}

void memory_free(void *block) {
    free(block);
}

void memory_release(void *pointer) {
    void *block;
    memcpy(&block, pointer, sizeof block);
    free(block);
    memset(pointer, 0, sizeof block);
}
