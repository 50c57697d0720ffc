/* chunk_spool.h: keeps chunks of JSON rows so that they can be read again and again.
 *
 * Threads   One at a time.
 * Memory    Up to SPOOL_MEMORY_BYTES and one chunk. The rest is in a scratch file.
 */
#pragma once
#include "base/runtime.h"
#include "format/json/chunker.h"

#define SPOOL_MEMORY_BYTES ((size_t)16 << 20)

// Start with {.rt = rt}.
typedef struct {
    const runtime *rt;
    buffer held; // The first chunks.
    file *scratch;
    uint64_t scratch_bytes;
} chunk_spool;

// `source` names where the chunk came from, and must last until the spool is cleared. After a
// failure, truncate or clear the spool.
MUST_USE status chunk_spool_add(chunk_spool *s, const char *source, const json_chunk *chunk,
                                error *err);

static inline uint64_t chunk_spool_size(const chunk_spool *s) {
    return s->held.len + s->scratch_bytes;
}

// Reads the chunk at *offset, which starts at 0 and is under the spool's size, and moves it on.
MUST_USE status chunk_spool_read(chunk_spool *s, uint64_t *offset, const char **source,
                                 json_chunk *chunk, error *err);
void chunk_spool_truncate(chunk_spool *s, uint64_t size); // To a size that it had before.
void chunk_spool_clear(chunk_spool *s);                   // Frees everything, and leaves it ready.
