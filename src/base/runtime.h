/* runtime.h: what every long-lived part needs from the process around it.
 *
 * There are no mutable globals: a command makes one runtime and lends it to the parts that it
 * opens, which it outlives.
 */
#pragma once
#include "base/budget.h"
#include "base/clock.h"
#include "base/filesystem.h"
#include "base/logger.h"

#define DEFAULT_MEMORY_BYTES ((size_t)256 << 20)

typedef struct {
    const filesystem *fs;
    clock_source clock;
    logger log;
    const char *scratch_directory; // For spills. The server empties its own at start.

    // Shares of --memory, kept apart so that no kind of work starves another. They add up to less
    // than the whole: the rest is code, stacks, caches and the allocator's slack.
    budget request_memory;     // Request and response bodies: a quarter.
    budget delivery_memory;    // Channels and other table writers: a third.
    budget maintenance_memory; // Compaction and other upkeep: a fifth.
} runtime;

// The system's disk and clock, logging at LEVEL_INFO, scratch files in $TMPDIR.
void runtime_init(runtime *rt, size_t memory_bytes);

// An empty file in the scratch directory that has no name, so it goes when it is closed.
MUST_USE status runtime_scratch_file(const runtime *rt, file **out, error *err);
