/* memory.h: the heap.
 *
 * These never return null. Memory is bounded by reserving it first (budget.h) and by checking
 * every untrusted size against a limit, so an exhausted heap is a bug. It ends the process, which
 * loses nothing: every stored format survives a crash.
 */
#pragma once
#include "base/status.h"

#define KIB ((size_t)1 << 10)
#define MIB ((size_t)1 << 20)
#define GIB ((size_t)1 << 30)

#define NEW(type) ((type *)memory_zeroed(1, sizeof(type)))
#define NEW_ARRAY(type, count) ((type *)memory_zeroed(count, sizeof(type)))

void *memory_allocate(size_t bytes);
void *memory_zeroed(size_t count, size_t item_bytes);
void *memory_resize(void *block, size_t count, size_t item_bytes);
char *memory_copy_text(const char *text); // Null for null.
void memory_free(void *block);

// Frees the block that *pointer points to, for SCOPED(memory_release) on any pointer type.
void memory_release(void *pointer);
