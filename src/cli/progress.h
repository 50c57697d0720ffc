/* progress.h: a bar on standard error for work that takes long.
 *
 *     SCOPED(progress_end) progress *bar = progress_start("Copying", PROGRESS_BYTES, total);
 *     progress_add(bar, length);
 *
 * It shows only on a terminal, and only after half a second. End it before printing a result.
 *
 * Threads   Any may add. Every function accepts the null that stands for "not a terminal".
 */
#pragma once
#include "base/status.h"

typedef struct progress progress;

typedef enum {
    PROGRESS_WAIT, // Nothing is counted: it shows the time alone.
    PROGRESS_BYTES,
    PROGRESS_ITEMS,
} progress_unit;

// With a `total` of 0 it shows the count and the rate, and no bar.
progress *progress_start(const char *label, progress_unit unit, uint64_t total);
void progress_add(progress *bar, uint64_t amount);
void progress_end(progress **bar); // Wipes the line, and clears *bar.
