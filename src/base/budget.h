/* budget.h: a count of bytes that work reserves before it allocates them.
 *
 * Reserve a job's whole need at once: two jobs that each wait for a second helping can deadlock.
 * A need larger than the whole budget is granted when nothing else is reserved, so it runs alone.
 *
 * Threads   Any.
 */
#pragma once
#include "base/sync.h"

typedef struct {
    size_t limit_bytes; // Set once, before use.
    size_t used_bytes;
    mutex lock;
    condition released;
} budget;

typedef struct {
    budget *from;
    size_t bytes;
} reservation;

// Waits up to `wait_ms`, which may be 0. False, and *out is empty, if the bytes did not come free.
MUST_USE bool budget_reserve(budget *b, size_t bytes, int64_t wait_ms, reservation *out);
// For bytes that exist already: grows `r` to `bytes` even past the limit, so that others wait.
void budget_overdraw(budget *b, size_t bytes, reservation *r);
void reservation_shrink(reservation *r, size_t keep_bytes);
void reservation_release(reservation *r); // Leaves it empty, and accepts an empty one.
size_t budget_used(budget *b);
