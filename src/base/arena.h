/* arena.h: owns everything that shares one lifetime. A zeroed arena is empty and ready.
 *
 * Threads   One at a time.
 */
#pragma once
#include "base/buffer.h"

typedef struct {
    struct arena_block *blocks;
    struct arena_cleanup *cleanups;
    size_t held_bytes;
} arena;

#define ARENA_NEW(mem, type) ((type *)arena_allocate(mem, 1, sizeof(type)))
#define ARENA_ARRAY(mem, type, count) ((type *)arena_allocate(mem, count, sizeof(type)))

void *arena_allocate(arena *mem, size_t count, size_t item_bytes); // Zeroed, aligned for any type.
slice arena_copy(arena *mem, slice bytes);                         // A NUL follows the copy.
char *arena_text(arena *mem, slice bytes);                         // The same, as a C string.
char *arena_copy_text(arena *mem, const char *text);               // Null for null.
char *arena_lower(arena *mem, slice bytes); // As a C string, with ASCII letters in lower case.
char *arena_upper(arena *mem, slice bytes); // Likewise.
char *arena_format(arena *mem, const char *format, ...) PRINTF_LIKE(2);
slice arena_adopt(arena *mem, buffer *bytes); // Takes a buffer's bytes without copying them.

// Calls release(object) when the arena is released; the last deferred runs first.
void arena_defer(arena *mem, void (*release)(void *), void *object);

// An empty arena that is released with `mem`, and may be released sooner.
arena *arena_child(arena *mem);

void arena_release(arena *mem); // Leaves the arena empty and ready.
