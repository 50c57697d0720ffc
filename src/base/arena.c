#include "base/arena.h"

#include "base/bytes.h"
#include "base/memory.h"

#include <stdalign.h>

enum { ALIGNMENT = 16, FIRST_BLOCK_BYTES = 2048, LARGEST_BLOCK_BYTES = 64 * 1024 };

typedef struct arena_block {
    struct arena_block *next;
    size_t used;
    size_t size;
    alignas(ALIGNMENT) uint8_t bytes[];
} arena_block;

typedef struct arena_cleanup {
    struct arena_cleanup *next;
    void (*release)(void *);
    void *object;
} arena_cleanup;

static size_t ordinary_block_bytes(const arena *mem) {
#ifdef __SANITIZE_ADDRESS__
    (void)mem;
    return 0; // A block for each allocation, so that overruns are caught.
#else
    return MIN(MAX(mem->held_bytes, FIRST_BLOCK_BYTES), LARGEST_BLOCK_BYTES);
#endif
}

static arena_block *add_block(arena *mem, size_t needed) {
    size_t ordinary = ordinary_block_bytes(mem);
    size_t size = MAX(needed, ordinary);
    arena_block *block = memory_allocate(sizeof *block + size);
    // An outsized block is full at once, so it goes behind the one that still has room.
    arena_block **place = needed > ordinary && mem->blocks ? &mem->blocks->next : &mem->blocks;
    *block = (arena_block){.next = *place, .size = size};
    *place = block;
    mem->held_bytes += size;
    return block;
}

static void *take(arena *mem, size_t bytes) {
    INVARIANT(bytes < SIZE_MAX / 2);
    size_t needed = (bytes + ALIGNMENT - 1) & ~(size_t)(ALIGNMENT - 1);
    arena_block *block = mem->blocks;
    if (!block || block->size - block->used < needed)
        block = add_block(mem, needed);
    void *start = block->bytes + block->used;
    block->used += needed;
    return start;
}

void *arena_allocate(arena *mem, size_t count, size_t item_bytes) {
    size_t bytes;
    bool overflowed = __builtin_mul_overflow(count, item_bytes, &bytes);
    INVARIANT(!overflowed);
    return memset(take(mem, bytes), 0, bytes);
}

char *arena_text(arena *mem, slice bytes) {
    char *copy = take(mem, bytes.len + 1);
    if (bytes.len)
        memcpy(copy, bytes.ptr, bytes.len);
    copy[bytes.len] = '\0';
    return copy;
}

slice arena_copy(arena *mem, slice bytes) {
    return slice_of(arena_text(mem, bytes), bytes.len);
}

char *arena_copy_text(arena *mem, const char *text) {
    return text ? arena_text(mem, slice_text(text)) : NULL;
}

static char *map_bytes(arena *mem, slice bytes, uint8_t (*change)(uint8_t)) {
    char *text = arena_text(mem, bytes);
    for (size_t i = 0; i < bytes.len; i++)
        text[i] = (char)change(bytes.ptr[i]);
    return text;
}

char *arena_lower(arena *mem, slice bytes) {
    return map_bytes(mem, bytes, ascii_lower);
}

char *arena_upper(arena *mem, slice bytes) {
    return map_bytes(mem, bytes, ascii_upper);
}

char *arena_format(arena *mem, const char *format, ...) {
    SCOPED(buffer_release) buffer text = {0};
    va_list arguments;
    va_start(arguments, format);
    buffer_format_list(&text, format, arguments);
    va_end(arguments);
    return arena_text(mem, buffer_view(&text));
}

slice arena_adopt(arena *mem, buffer *bytes) {
    buffer_text(bytes); // As with a copy, a NUL follows.
    buffer adopted = buffer_move(bytes);
    arena_defer(mem, memory_free, adopted.ptr);
    mem->held_bytes += adopted.cap;
    return buffer_view(&adopted);
}

void arena_defer(arena *mem, void (*release)(void *), void *object) {
    arena_cleanup *cleanup = ARENA_NEW(mem, arena_cleanup);
    *cleanup = (arena_cleanup){mem->cleanups, release, object};
    mem->cleanups = cleanup;
}

static void release_child(void *child) {
    arena_release(child);
}

arena *arena_child(arena *mem) {
    arena *child = ARENA_NEW(mem, arena);
    arena_defer(mem, release_child, child);
    return child;
}

void arena_release(arena *mem) {
    // Detached first, since the arena itself may live in one of its own blocks.
    arena doomed = *mem;
    *mem = (arena){0};
    for (arena_cleanup *cleanup = doomed.cleanups; cleanup; cleanup = cleanup->next)
        cleanup->release(cleanup->object);
    while (doomed.blocks) {
        arena_block *next = doomed.blocks->next;
        memory_free(doomed.blocks);
        doomed.blocks = next;
    }
}
